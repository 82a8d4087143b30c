#include "plan/plan.h"

#include <stdlib.h>
#include <string.h>

const char *plan_keep(plan *self, span text)
{
    char *copy = must(calloc(1, text.size + 1));
    memcpy(copy, text.data, text.size);
    must(buffer_add(&self->strings, &copy, sizeof copy));
    return copy;
}

static void extras_free(recipe_extras *extras)
{
    buffer_free(&extras->defines);
    buffer_free(&extras->folders);
}

void planned_list_free(buffer *programs)
{
    EACH (planned, program, *programs) {
        buffer_free(&program->inputs);
        buffer_free(&program->shapes);
        buffer_free(&program->skipped_kernels);
        buffer_free(&program->devices);
        extras_free(&program->extras);
    }
    buffer_free(programs);
}

void plan_free(plan *self)
{
    planned_list_free(&self->programs);
    EACH (char *, text, self->strings)
        free(*text);
    extras_free(&self->extras);
    buffer_free(&self->options);
    buffer_free(&self->sizes);
    buffer_free(&self->targets);
    buffer_free(&self->dependencies);
    buffer_free(&self->left_out);
    buffer_free(&self->strings);
    device_list_free(&self->devices);
    manifest_tree_free(&self->manifests);
}

need planned_need(const planned *self, const target *aim, buffer *shapes)
{
    need_add_shapes(aim, buffer_span(&self->shapes), shapes);
    EACH (const char *, name, self->skipped_kernels)
        shapes_add(shapes, (shape){span_of(*name), .mark = SHAPE_SKIPPED});
    return (need){true, buffer_span(shapes)};
}

int planned_resolve(const planned *self, recipe *out, reason *why)
{
    if (self->resolved.size > 0) {
        reader in = {self->resolved, false};
        bool sound = take_recipe(&in, out) && reader_finished(&in);
        return sound ? 0 : fail(why, CLCACHE_INVALID_ARGUMENT, "the recorded program is damaged");
    }
    clcache_request request = {ITEMS(clcache_input, self->inputs), COUNT(clcache_input, self->inputs),
                               .options = self->options, .link_options = self->link_options};
    return recipe_resolve(&request, &self->extras, out, why);
}

bool plan_each_recipe(const plan *self,
                      void (*visit)(void *user, const planned *program, const recipe *from,
                                    const target *aim),
                      void *user, reason *why)
{
    bool all = true;
    EACH (planned, program, self->programs) {
        recipe from;
        if (planned_resolve(program, &from, why))
            all = false;
        else
            EACH (const device *, each, program->devices)
                visit(user, program, &from, &(*each)->target);
        recipe_free(&from);
    }
    return all;
}
