#include "cache/build.h"

#include "base/clock.h"
#include "cache/former_key.h"
#include "cache/journal.h"
#include "cache/load.h"
#include "cache/portable.h"
#include "cache/produce.h"
#include "driver/identify.h"
#include "recipe/snapshot.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NOT_FOUND "not in the cache"

/* The state of one call of build_run(). */
typedef struct {
    build *build;
    clcache *cache;
    const recipe *recipe;
    build_policy policy;
    bool cannot_place; /* the driver has no folder from which it could run stored code */
} run;

static int list_devices(cl_context context, device_id_list *ids)
{
    size_t size = 0;
    int error = clGetContextInfo(context, CL_CONTEXT_DEVICES, 0, NULL, &size);
    void *room = error ? NULL : EXTEND(*ids, size / sizeof(cl_device_id));
    return room ? clGetContextInfo(context, CL_CONTEXT_DEVICES, size, room, NULL) : error;
}

int build_begin(build *self, cl_context context, cl_uint num_devices, const cl_device_id *devices,
                reason *why)
{
    *self = (build){.context = context};
    if (!context)
        return fail(why, CL_INVALID_CONTEXT, "the context is NULL");
    if (devices && num_devices == 0)
        return fail(why, CL_INVALID_VALUE, "there is a list of devices, but num_devices is 0");
    int error = devices ? 0 : list_devices(context, &self->ids);
    if (devices)
        APPEND_ARRAY(self->ids, devices, num_devices);
    EACH (id, self->ids) {
        lookup *added = error ? NULL : PUSH(self->lookups);
        if (added)
            error = device_identify(*id, &added->device_info);
    }
    if (!error && (self->lookups.count == 0 || self->lookups.failed))
        error = CL_OUT_OF_HOST_MEMORY;
    if (!error)
        return 0;
    build_end(self);
    return fail(why, error, "cannot query the devices: %s", clcache_strerror(error));
}

void build_end(build *self)
{
    EACH (each, self->lookups) {
        device_info_free(&each->device_info);
        buffer_free(&each->log);
        buffer_free(&each->held.value);
        LIST_FREE(each->refused);
    }
    LIST_FREE(self->lookups);
    LIST_FREE(self->ids);
}

device_set build_devices(const build *self)
{
    return (device_set){self->context, (cl_uint)self->ids.count, self->ids.items,
                        self->lookups.items[0].device_info.driver};
}

static void set_log(const run *self, lookup *each, span log)
{
    buffer_truncate(&each->log, 0);
    snapshot_name_log(self->recipe, log, &each->log);
}

static void bypass_all(const run *self, const char *why)
{
    EACH (each, self->build->lookups) {
        each->outcome = CLCACHE_BYPASS;
        reason_set(&each->why, "%s", why);
    }
}

/* Returns NULL when the cache can be used on every device of the build. */
static const char *why_bypass(const run *self)
{
    if (self->cache->mode == CLCACHE_MODE_OFF)
        return "the cache is off";
    EACH (each, self->build->lookups) {
        const char *why = entry_why_no_key(self->recipe, &each->device_info, self->policy.rules);
        if (why)
            return why;
        if (!self->policy.answers_queries && !each->device_info.driver->keeps_argument_info &&
            recipe_has_option(self->recipe, "-cl-kernel-arg-info"))
            return "-cl-kernel-arg-info asks for what this driver's binaries lose";
    }
    return NULL;
}

static bool has_entry(const lookup *each)
{
    return each->held.value.size > 0;
}

static void set_missed(lookup *each)
{
    buffer_free(&each->held.value);
    each->outcome = CLCACHE_MISS;
}

static pool *workers_for(const run *self, const device_info *device)
{
    return self->cache->uses_workers && device->driver->complete ? pool_for_application() : NULL;
}

/* Looks for the device's own entry, and then for a target's entry that serves the device. */
static void find(const run *self, lookup *each)
{
    reason words;
    each->outcome = CLCACHE_HIT;
    if (!cache_lookup(self->cache, each->key, &each->device_info, &each->refused, &each->held, &each->why)) {
        set_missed(each);
    } else if (self->cache->mode == CLCACHE_MODE_STRICT &&
               entry_judge(&each->held.entry, &words) == ENTRY_PARTIAL) {
        reason_set(&each->why, "the entry is %s", words.text);
        set_missed(each);
    }
    if (!has_entry(each) && portable_lookup(self->cache, self->recipe, &each->device_info, &each->refused,
                                            &each->key, &each->held, &each->why))
        each->outcome = CLCACHE_HIT;
}

/* Loads the entries of one device, or of all the build's devices. */
static int load(const run *self, const lookup *first, cl_uint count, cl_program *program, reason *why)
{
    if (self->policy.links_from_recipes && self->recipe->kind == RECIPE_COMPILE)
        return 0;
    LIST(load_part) parts = {0};
    for (cl_uint i = 0; i < count; i++)
        APPEND(parts, (load_part){&first[i].held.entry, first[i].key, &first[i].device_info});
    device_set devices =
        count == 1 ? device_alone(self->build->context, &first->device_info) : build_devices(self->build);
    int error = parts.failed ? fail(why, CL_OUT_OF_HOST_MEMORY, "out of memory")
                             : cache_load(self->cache, devices, parts.items,
                                          program_load_options(self->recipe), program, why);
    LIST_FREE(parts);
    return error;
}

/* Notes that the device's binary did not load, and looks for another. Returns true when there is one. */
static bool try_next_binary(run *self, lookup *each, int error, const reason *why)
{
    digest binary = digest_of(each->held.entry.binary);
    bool was_hit = each->outcome == CLCACHE_HIT;
    each->why = *why;
    each->key = entry_key(self->recipe, &each->device_info);
    self->cannot_place |= error == CLCACHE_NOT_STORED;
    set_missed(each);
    if (!self->cannot_place && APPEND(each->refused, binary))
        find(self, each);
    if (!was_hit)
        each->outcome = CLCACHE_MISS;
    return has_entry(each);
}

/* Loads the program when every device has an entry, passing over binaries that the driver refuses. */
static bool load_all(run *self)
{
    build *whole = self->build;
    cl_uint count = build_devices(whole).count;
    for (bool progress = true; progress;) {
        EACH (each, whole->lookups)
            if (!has_entry(each))
                return false;
        reason why;
        int error = load(self, whole->lookups.items, count, &whole->program, &why);
        if (!error)
            return true;
        /* Loading each device's binary alone shows which of them was refused. */
        progress = false;
        EACH (each, whole->lookups) {
            cl_program alone = NULL;
            int own_error = count == 1 ? error : load(self, each, 1, &alone, &why);
            if (own_error)
                progress |= try_next_binary(self, each, own_error, &why);
            else if (alone)
                clReleaseProgram(alone);
        }
    }
    return false;
}

/* `clcc run` warns of each program that was not stored, except in a mode that is not meant to store. */
static void note_unstored(const run *self, lookup *each, const char *why)
{
    reason_set(&each->why, "%s; compiled and not stored: %s", each->why.text, why);
    if (cache_writes(self->cache))
        journal_note(EVENT_UNSTORED, span_of(why));
}

/* Builds for all devices together, in this process, and stores nothing. */
static int compile_for_all(const run *self)
{
    device_set devices = build_devices(self->build);
    compilation built = {.logs = calloc(devices.count, sizeof(buffer)), .objects = self->policy.objects};
    if (!built.logs)
        return CL_OUT_OF_HOST_MEMORY;
    recipe fitted = *self->recipe;
    EACH (each, self->build->lookups)
        fitted = recipe_fit(&fitted, &each->device_info);
    int error = program_compile(devices, &fitted, &built);
    self->build->program = built.program;
    for (cl_uint i = 0; i < devices.count; i++) {
        lookup *each = self->build->lookups.items + i;
        if (each->outcome == CLCACHE_HIT)
            reason_set(&each->why, "it is built together with another device, which has no binary");
        if (each->outcome != CLCACHE_BYPASS) {
            set_missed(each);
            each->key = entry_key(self->recipe, &each->device_info);
        }
        if (error)
            reason_set(&each->why, "%s; the build failed", each->why.text);
        set_log(self, each, buffer_span(&built.logs[i]));
        buffer_free(&built.logs[i]);
    }
    /* Only the compilation showed that the key may not describe the program. */
    if (built.uncertain.text[0] && self->build->lookups.items[0].outcome != CLCACHE_BYPASS &&
        (!error || self->policy.builds_on_bypass))
        bypass_all(self, built.uncertain.text);
    free(built.logs);
    return error;
}

static void describe_miss(const run *self, lookup *each, const product *made)
{
    set_log(self, each, buffer_span(&made->made.log));
    if (made->made.uncertain.text[0] && (!made->made.error || self->policy.builds_on_bypass))
        bypass_all(self, made->made.uncertain.text);
    else if (made->made.error)
        reason_set(&each->why, "%s; the build failed", each->why.text);
    else if (made->is_stored)
        reason_set(&each->why, "%s; compiled and stored", each->why.text);
    else
        note_unstored(self, each, made->fault.text);
    if (made->why_no_worker.text[0])
        reason_set(&each->why, "%s; a worker could not be used: %s", each->why.text,
                   made->why_no_worker.text);
}

static int produce(const run *self, lookup *each)
{
    bool is_alone = build_devices(self->build).count == 1;
    production order = {self->cache,
                        &each->device_info,
                        each->key,
                        self->recipe,
                        .replaces = self->cache->mode == CLCACHE_MODE_REFRESH,
                        .refused = &each->refused,
                        .workers = workers_for(self, &each->device_info),
                        .context = self->build->context,
                        .objects = is_alone ? self->policy.objects : NULL};
    product made;
    cache_produce(&order, &made);
    each->outcome = made.was_compiled ? CLCACHE_MISS : CLCACHE_HIT;
    if (made.was_compiled)
        describe_miss(self, each, &made);
    buffer_free(&each->held.value);
    each->held = made.held;
    made.held = (held_entry){0};
    /* PoCL compiles at launches, and only a program that is loaded from the entry puts that code in a folder
     * that we watch. So the program from source is dropped there. */
    bool is_better_loaded =
        each->device_info.driver->compile_kernel && has_entry(each) && self->recipe->kind != RECIPE_COMPILE;
    if (is_alone && !is_better_loaded)
        self->build->program = made.program;
    else if (made.program)
        clReleaseProgram(made.program);
    int error = made.made.error;
    product_free(&made);
    return error;
}

/* Takes the entry of an earlier device with the same key, so that identical devices share one compilation. */
static bool copy_from_identical(const run *self, lookup *each)
{
    for (const lookup *earlier = self->build->lookups.items; earlier < each; earlier++)
        if (digest_equal(earlier->key, each->key) && has_entry(earlier) &&
            entry_update(&each->held, earlier->held.entry)) {
            each->held.origin = earlier->held.origin;
            each->outcome = earlier->outcome;
            each->why = earlier->why;
            buffer_add_span(&each->log, buffer_span(&earlier->log));
            return true;
        }
    return false;
}

/* Compiles and stores an entry for each device that has none. */
static int produce_missing(const run *self)
{
    int error = 0;
    EACH (each, self->build->lookups)
        if (!error && !has_entry(each) && each->outcome != CLCACHE_BYPASS && !copy_from_identical(self, each))
            error = produce(self, each);
    return error;
}

/* Has a worker complete each entry that the driver would compile anyway while loading it, such as NVIDIA's
 * PTX. That costs this process no more, and the machine code is stored. */
static int complete_found(const run *self)
{
    int error = 0;
    EACH (each, self->build->lookups)
        if (!error && has_entry(each) && each->outcome != CLCACHE_BYPASS && each->refused.count == 0 &&
            entry_can_gain(&each->held.entry, &each->device_info, (need){0}, 1) &&
            workers_for(self, &each->device_info) && store_writable(self->cache->local, NULL))
            error = produce(self, each);
    return error;
}

static void record_outcomes(const run *self, int error, uint64_t nanoseconds)
{
    clcache *cache = self->cache;
    EACH (each, self->build->lookups) {
        const entry *found = &each->held.entry;
        if (each->outcome == CLCACHE_HIT) {
            char saved[24];
            snprintf(saved, sizeof saved, "%llu",
                     found->compile_nanoseconds > nanoseconds ? found->compile_nanoseconds - nanoseconds
                                                              : 0ULL);
            set_log(self, each, found->log);
            cache_describe_hit(&each->held, &each->why);
            store_count_hit(cache->local, found->compile_nanoseconds);
            journal_note(EVENT_HIT, span_of(saved));
        } else if (each->outcome == CLCACHE_MISS) {
            store_count_miss(cache->local);
            journal_note(EVENT_MISS, span_of(""));
        } else {
            journal_note(EVENT_BYPASS, span_of(each->why.text));
        }
        /* A program that strict mode refused is recorded too, so that `clcc explain` can say why it missed.
         */
        if ((!error || error == CLCACHE_NOT_CACHED) && each->outcome != CLCACHE_BYPASS)
            journal_note_built(each->key, self->recipe);
        cache_log(cache, outcome_name(each->outcome),
                  each->outcome == CLCACHE_BYPASS ? "" : digest_to_hex(each->key).text,
                  recipe_name(self->recipe), buffer_text(&each->device_info.name), each->why.text);
    }
}

static int compile_missing(run *self)
{
    reason why = {"the cache is read-only"};
    if (self->cannot_place)
        return compile_for_all(self);
    if (!cache_writes(self->cache) || !store_writable(self->cache->local, &why)) {
        EACH (each, self->build->lookups)
            note_unstored(self, each, why.text);
        return compile_for_all(self);
    }
    int error = produce_missing(self);
    bool is_bypass = self->build->lookups.items[0].outcome == CLCACHE_BYPASS;
    if (error || self->build->program || (!is_bypass && load_all(self)))
        return error;
    return compile_for_all(self);
}

static int load_or_compile(run *self)
{
    clcache_mode mode = self->cache->mode;
    const char *bypass = why_bypass(self);
    if (bypass) {
        bypass_all(self, bypass);
        return mode == CLCACHE_MODE_STRICT || self->policy.builds_on_bypass ? CLCACHE_NOT_CACHED
                                                                            : compile_for_all(self);
    }
    EACH (each, self->build->lookups) {
        each->key = cache_key_for(self->cache, self->recipe, &each->device_info);
        each->outcome = CLCACHE_MISS;
        reason_set(&each->why, mode == CLCACHE_MODE_REFRESH ? "a refresh was asked for" : NOT_FOUND);
        if (mode != CLCACHE_MODE_REFRESH)
            find(self, each);
    }
    int error = mode == CLCACHE_MODE_READWRITE ? complete_found(self) : 0;
    if (error || self->build->program || load_all(self))
        return error;
    return mode == CLCACHE_MODE_STRICT ? CLCACHE_NOT_CACHED : compile_missing(self);
}

/* Options in another order are the most common cause of a miss, so the message shows them. */
static void describe_refusal(const recipe *from, const lookup *each, reason *why)
{
    reason_set(why, "strict mode does not compile %s for %s: %s", recipe_name(from),
               buffer_text(&each->device_info.name), each->why.text);
    if (why && strcmp(each->why.text, NOT_FOUND) == 0)
        reason_set(why, "%s with the options \"%s\"; \"clcc explain\" says why", why->text,
                   buffer_text(&from->units.items[0].options));
}

int build_run(build *self, clcache *cache, const recipe *from, build_policy policy, reason *why)
{
    uint64_t start = clock_now();
    run this_run = {self, cache, from, policy, false};
    int error = load_or_compile(&this_run);
    record_outcomes(&this_run, error, clock_now() - start);
    if (error)
        reason_set(why, "%s did not build: %s", recipe_name(from), clcache_strerror(error));
    EACH (each, self->lookups)
        if (error == CLCACHE_NOT_CACHED && each->outcome != CLCACHE_HIT)
            describe_refusal(from, each, why);
    return error;
}
