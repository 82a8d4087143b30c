#include "layer/substitute.h"

#include "cache/journal.h"
#include "layer/layer.h"

#include <stdlib.h>
#include <string.h>

void substitute_free(substitute *self)
{
    if (!self)
        return;
    if (self->build.program)
        below.clReleaseProgram(self->build.program);
    build_end(&self->build);
    recipe_free(&self->recipe);
    EACH (header, self->headers) {
        free((void *)header->name);
        free((void *)header->data);
    }
    LIST_FREE(self->headers);
    free(self->options);
    free(self);
}

const lookup *substitute_lookup(const substitute *self, cl_device_id device)
{
    EACH (each, self->build.lookups)
        if (each->device_info.id == device)
            return each;
    return NULL;
}

size_t device_occurrences(const device_id_list *devices, cl_device_id device)
{
    size_t count = 0;
    EACH (each, *devices)
        count += *each == device;
    return count;
}

bool call_is_well_formed(const build_call *asked)
{
    return (asked->num_devices > 0) == (asked->devices != NULL) && (asked->notify || !asked->user) &&
           (asked->num_inputs > 0) == (asked->inputs != NULL) &&
           (asked->kind != RECIPE_COMPILE || (asked->num_inputs > 0) == (asked->names != NULL));
}

verdict call_bypass(build_call *asked, const char *why)
{
    const clcache *cache = cache_or_default(NULL);
    buffer name = {0};
    if (asked->chosen.count > 0)
        device_text(asked->chosen.items[0], CL_DEVICE_NAME, &name);
    if (cache)
        cache_log(cache, outcome_name(CLCACHE_BYPASS), "", "<source>",
                  name.size > 0 ? name.data : "its devices", why);
    buffer_free(&name);
    journal_note(EVENT_BYPASS, span_of(why));
    reason_set(&asked->why, "strict mode does not compile this program: %s", why);
    return cache && cache->mode == CLCACHE_MODE_STRICT ? REFUSED : LEFT_TO_DRIVER;
}

bool call_choose_devices(build_call *asked, const device_id_list *possible)
{
    if (asked->devices)
        APPEND_ARRAY(asked->chosen, asked->devices, asked->num_devices);
    else
        APPEND_ALL(asked->chosen, *possible);
    bool sound = asked->chosen.count > 0 && !asked->chosen.failed;
    EACH (each, asked->chosen)
        sound &= device_occurrences(possible, *each) == 1 && device_occurrences(&asked->chosen, *each) == 1;
    if (!sound)
        asked->chosen.count = 0;
    return sound;
}

substitute *substitute_create(const build_call *asked)
{
    substitute *self = calloc(1, sizeof *self);
    if (self && asked->options && !(self->options = strdup(asked->options))) {
        free(self);
        return NULL;
    }
    return self;
}

verdict substitute_build(substitute *self, build_call *asked, cl_context context, const cl_program *objects)
{
    clcache *cache = cache_or_default(NULL);
    self->recipe.has_options = asked->options != NULL;
    if (!cache || !recipe_compute_digest(&self->recipe) ||
        build_begin(&self->build, context, (cl_uint)asked->chosen.count, asked->chosen.items, NULL))
        return LEFT_TO_DRIVER;
    build_policy policy = {RULES_OF_DRIVER, .builds_on_bypass = true, .answers_queries = true,
                           .links_from_recipes = true, .objects = objects};
    int error = build_run(&self->build, cache, &self->recipe, policy, &asked->why);
    if (error == CLCACHE_NOT_CACHED && cache->mode == CLCACHE_MODE_STRICT)
        return REFUSED;
    return error ? LEFT_TO_DRIVER : SERVED;
}
