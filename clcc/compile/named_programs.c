#include "compile/named_programs.h"

#include "base/file.h"
#include "cache/former_key.h"
#include "cache/named.h"

#include <string.h>

static span name_of(const naming *self, const planned *program)
{
    if (self->name)
        return span_of(self->name);
    const char *start = path_name(program->name);
    const char *dot = strrchr(start, '.');
    return dot && dot > start ? (span){start, (size_t)(dot - start)} : span_of(start);
}

static span variant_of(const naming *self, const planned *program)
{
    return span_of(*program->variant ? program->variant : self->variant);
}

int naming_check(const naming *self, const plan *work)
{
    if (!self->name && !self->uses_file_names)
        return self->variant ? complain(EXIT_USAGE, "--variant needs --name or --named") : EXIT_DONE;
    if (self->name && (self->uses_file_names || !*self->name))
        return complain(EXIT_USAGE, "--name wants a name that is not empty, and cannot be used with --named");
    table owners = {0};
    int status = EXIT_DONE;
    const planned *programs = work->programs.items;
    for (size_t i = 0; !status && i < work->programs.count; i++) {
        span name = name_of(self, &programs[i]);
        size_t owner = i;
        if (!table_get(&owners, name, &owner))
            table_set(&owners, name, i);
        if (strcmp(programs[owner].name, programs[i].name) != 0)
            status = complain(
                EXIT_USAGE,
                "%s and %s would both be named \"%.*s\"; build them separately, each with its own --name",
                programs[owner].name, programs[i].name, SPAN_ARGS(name));
    }
    table_free(&owners);
    return status;
}

typedef struct {
    const naming *how;
    clcache *cache;
    int status;
} naming_run;

static void store_copy(void *user, const planned *program, const recipe *from, const device_info *info)
{
    naming_run *self = user;
    named_program copy = {name_of(self->how, program), variant_of(self->how, program),
                          .source = from->digest};
    const char *no_key = entry_why_no_key(from, info, RULES_OF_CLCACHE);
    reason why = {"it changed or was evicted during the build"};
    held_entry held = {0};
    buffer value = {0};
    if (no_key ||
        !cache_lookup(self->cache, cache_key_for(self->cache, from, info), info, NULL, &held, &why)) {
        self->status = complain(EXIT_FAILED, "cannot name %s: %s", program->name, no_key ? no_key : why.text);
    } else {
        copy.entry = held.entry;
        program_write(&copy, &value);
        must(value.failed ? NULL : value.data);
        if (!store_put(self->cache->local, named_key(copy.name, copy.variant, info), buffer_span(&value),
                       STORE_PINNED, &why))
            self->status = complain(EXIT_UNAVAILABLE, "cannot name %s: %s", program->name, why.text);
    }
    buffer_free(&value);
    buffer_free(&held.value);
}

int naming_store(const naming *self, const plan *work, clcache *cache)
{
    naming_run state = {self, cache, EXIT_DONE};
    reason why;
    if ((self->name || self->uses_file_names) && !plan_each_recipe(work, store_copy, &state, &why))
        return complain(EXIT_FAILED, "%s", why.text);
    return state.status;
}
