#include "plan/plan.h"

#include <stdlib.h>
#include <string.h>

const char *plan_keep(plan *self, span text)
{
    char *copy = must(calloc(1, text.size + 1));
    memcpy(copy, text.data, text.size);
    must(APPEND(self->strings, copy));
    return copy;
}

static void extras_free(recipe_extras *extras)
{
    LIST_FREE(extras->defines);
    LIST_FREE(extras->folders);
}

void planned_list_free(planned_list *programs)
{
    EACH (program, *programs) {
        LIST_FREE(program->inputs);
        buffer_free(&program->launch_sizes);
        LIST_FREE(program->skipped_kernels);
        LIST_FREE(program->devices);
        extras_free(&program->extras);
    }
    LIST_FREE(*programs);
}

void plan_free(plan *self)
{
    planned_list_free(&self->programs);
    EACH (text, self->strings)
        free(*text);
    extras_free(&self->extras);
    LIST_FREE(self->options);
    LIST_FREE(self->sizes);
    LIST_FREE(self->targets);
    LIST_FREE(self->dependencies);
    buffer_free(&self->left_out);
    LIST_FREE(self->strings);
    device_list_free(&self->devices);
    manifest_tree_free(&self->manifests);
}

need planned_need(const planned *self, const device_info *info, buffer *launch_sizes)
{
    need_add_launch_sizes(info, buffer_span(&self->launch_sizes), launch_sizes);
    EACH (name, self->skipped_kernels)
        launch_sizes_add(launch_sizes, (launch_size){span_of(*name), .mark = LAUNCH_SIZE_SKIPPED});
    return (need){true, buffer_span(launch_sizes)};
}

int planned_resolve(const planned *self, recipe *out, reason *why)
{
    if (self->resolved.size > 0) {
        reader in = {self->resolved, false};
        bool sound = take_recipe(&in, out) && reader_finished(&in);
        return sound ? 0 : fail(why, CLCACHE_INVALID_ARGUMENT, "the recorded program is damaged");
    }
    clcache_request request = {self->inputs.items, self->inputs.count, .options = self->options,
                               .link_options = self->link_options};
    return recipe_resolve(&request, &self->extras, out, why);
}

bool plan_each_recipe(const plan *self,
                      void (*visit)(void *user, const planned *program, const recipe *from,
                                    const device_info *info),
                      void *user, reason *why)
{
    bool all = true;
    EACH (program, self->programs) {
        recipe from;
        if (planned_resolve(program, &from, why))
            all = false;
        else
            EACH (each, program->devices)
                visit(user, program, &from, &(*each)->device_info);
        recipe_free(&from);
    }
    return all;
}
