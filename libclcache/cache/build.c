#include "cache/build.h"

#include "recipe/snapshot.h"

#include <stdlib.h>

typedef struct {
    build *build;
    clcache *cache;
    const recipe *recipe;
} run;

static int list_devices(cl_context context, buffer *ids)
{
    size_t size = 0;
    int error = clGetContextInfo(context, CL_CONTEXT_DEVICES, 0, NULL, &size);
    void *room = error ? NULL : buffer_extend(ids, size);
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
        buffer_add(&self->ids, devices, num_devices * sizeof *devices);
    EACH (cl_device_id, id, self->ids) {
        lookup *added = error ? NULL : PUSH(lookup, self->lookups);
        if (added)
            error = target_identify(*id, &added->target);
    }
    if (!error && (self->lookups.size == 0 || self->lookups.failed))
        error = CL_OUT_OF_HOST_MEMORY;
    return error ? fail(why, error, "cannot query the devices: %s", clcache_strerror(error)) : 0;
}

void build_end(build *self)
{
    EACH (lookup, each, self->lookups) {
        target_free(&each->target);
        buffer_free(&each->log);
        buffer_free(&each->held.value);
        buffer_free(&each->refused);
    }
    buffer_free(&self->lookups);
    buffer_free(&self->ids);
}

device_set build_devices(const build *self)
{
    return (device_set){self->context, (cl_uint)COUNT(cl_device_id, self->ids),
                        ITEMS(cl_device_id, self->ids), ITEMS(lookup, self->lookups)->target.driver};
}

static void set_log(const run *self, lookup *each, span log)
{
    buffer_truncate(&each->log, 0);
    snapshot_name_log(self->recipe, log, &each->log);
}

static void bypass_all(const run *self, const char *why)
{
    EACH (lookup, each, self->build->lookups) {
        each->outcome = CLCACHE_BYPASS;
        reason_set(&each->why, "%s", why);
    }
}

static const char *why_bypass(const run *self)
{
    if (self->cache->mode == CLCACHE_MODE_OFF)
        return "the cache is off";
    EACH (lookup, each, self->build->lookups) {
        const char *why = entry_why_no_key(self->recipe, &each->target,
                                           self->build->stands_in ? RULES_OF_DRIVER : RULES_OF_CLCACHE);
        if (why)
            return why;
        if (!self->build->stands_in && !each->target.driver->keeps_argument_info &&
            recipe_has_option(self->recipe, "-cl-kernel-arg-info"))
            return "-cl-kernel-arg-info asks for what this driver's binaries lose";
    }
    return NULL;
}

static bool find(const run *self, lookup *each)
{
    /* The layer answers queries with the fallback, which is what the driver would have given. */
    bool whole = self->build->stands_in && each->refused.size == 0;
    bool found = cache_find(self->cache, each->key, whole ? NULL : &each->refused, &each->held, &each->why);
    each->binary = found ? cache_next_binary(&each->held.entry, &each->refused) : span_of("");
    each->outcome = found ? CLCACHE_HIT : CLCACHE_MISS;
    return found;
}

static int load(const run *self, const lookup *first, cl_uint count, cl_program *program)
{
    if (self->build->stands_in && self->recipe->kind == RECIPE_COMPILE)
        return 0;
    buffer binaries = {0};
    for (cl_uint i = 0; i < count; i++)
        buffer_add(&binaries, &first[i].binary, sizeof(span));
    device_set devices =
        count == 1 ? device_alone(self->build->context, &first->target) : build_devices(self->build);
    int error = binaries.failed ? CL_OUT_OF_HOST_MEMORY
                                : program_load(devices, ITEMS(span, binaries),
                                               program_load_options(self->recipe), program);
    buffer_free(&binaries);
    return error;
}

static bool refuse(const run *self, lookup *each, int error)
{
    digest binary = digest_of(each->binary);
    reason_set(&each->why, "the driver refused the stored binary: %s", clcache_strerror(error));
    if (buffer_add(&each->refused, &binary, sizeof binary))
        return find(self, each);
    each->binary = span_of("");
    each->outcome = CLCACHE_MISS;
    return false;
}

/* Loads the program when every device has a binary, passing over those that the driver refuses. */
static bool load_all(const run *self)
{
    build *whole = self->build;
    cl_uint count = build_devices(whole).count;
    for (bool progress = true; progress;) {
        EACH (lookup, each, whole->lookups)
            if (each->binary.size == 0)
                return false;
        int error = load(self, ITEMS(lookup, whole->lookups), count, &whole->program);
        if (!error)
            return true;
        progress = false;
        EACH (lookup, each, whole->lookups) {
            cl_program alone = NULL;
            int own_error = count == 1 ? error : load(self, each, 1, &alone);
            if (own_error)
                progress |= refuse(self, each, own_error);
            else if (alone)
                clReleaseProgram(alone);
        }
    }
    return false;
}

static void remember(const run *self, lookup *each, const compilation *built, device_set devices,
                     cl_uint index)
{
    bool is_whole = devices.count == build_devices(self->build).count;
    reason why = {"clcc run does so when the application has ended"};
    bool stored = false;
    bool wanted = store_writable(self->cache->local, &why) && !self->build->defers_storing;
    /* Asking for a binary can cost as much as the build, so it is not done in vain. */
    if (wanted || !is_whole) {
        buffer place = {0};
        int error = entry_create(self->recipe, built, devices, index, &each->target, &each->held,
                                 is_whole ? &place : NULL);
        if (error)
            reason_set(&why, "the driver gave no binary: %s", clcache_strerror(error));
        else
            each->binary = each->held.entry.binary;
        stored =
            !error && wanted &&
            store_put(self->cache->local, each->key, buffer_span(&each->held.value), STORE_EVICTABLE, &why);
        cache_watch(self->cache, each->key, each->target.driver, buffer_span(&place));
        buffer_free(&place);
    }
    reason_set(&each->why, "%s; compiled and %s%s", each->why.text,
               stored ? "stored" : "not stored: ", stored ? "" : why.text);
}

/* Compiles for the chosen lookups. The program is kept when they are all of the build's. */
static int compile(const run *self, const buffer *chosen, bool storing)
{
    buffer ids = {0};
    buffer logs = {0};
    EACH (lookup *, each, *chosen) {
        buffer_add(&ids, &(*each)->target.id, sizeof(cl_device_id));
        PUSH(buffer, logs);
    }
    device_set devices = {self->build->context, (cl_uint)COUNT(cl_device_id, ids), ITEMS(cl_device_id, ids),
                          build_devices(self->build).driver};
    bool is_whole = devices.count == build_devices(self->build).count;
    compilation built = {.logs = ITEMS(buffer, logs), .objects = is_whole ? self->build->objects : NULL};
    int error = chosen->failed || ids.failed || logs.failed || !built.logs
                    ? CL_OUT_OF_HOST_MEMORY
                    : program_compile(devices, self->recipe, &built);
    if (storing && (!error || self->build->stands_in) && built.uncertain.text[0])
        bypass_all(self, built.uncertain.text);

    for (cl_uint i = 0; i < COUNT(buffer, logs); i++) {
        lookup *each = ITEMS(lookup *, *chosen)[i];
        set_log(self, each, buffer_span(&built.logs[i]));
        if (error && (!self->build->stands_in || each->outcome != CLCACHE_BYPASS))
            reason_set(&each->why, "%s; the build failed", each->why.text);
        else if (storing && each->outcome == CLCACHE_MISS)
            remember(self, each, &built, devices, i);
        buffer_free(&built.logs[i]);
    }
    if (is_whole)
        self->build->program = built.program;
    else if (built.program)
        clReleaseProgram(built.program);
    buffer_free(&ids);
    buffer_free(&logs);
    return error;
}

static int compile_for_all(const run *self)
{
    buffer chosen = {0};
    EACH (lookup, each, self->build->lookups) {
        buffer_add(&chosen, &each, sizeof each);
        if (each->outcome == CLCACHE_HIT) {
            each->outcome = CLCACHE_MISS;
            reason_set(&each->why, "the driver does not load these devices' binaries together");
        }
    }
    int error = compile(self, &chosen, false);
    buffer_free(&chosen);
    return error;
}

static int by_key(const void *a, const void *b)
{
    return digest_compare((*(lookup *const *)a)->key, (*(lookup *const *)b)->key);
}

/* The first lookup without a binary for each key, so that identical devices are compiled for once. */
static void list_missing(const run *self, buffer *missing)
{
    buffer_truncate(missing, 0);
    EACH (lookup, each, self->build->lookups) {
        bool listed = each->binary.size > 0;
        EACH (lookup *, earlier, *missing)
            listed |= digest_equal((*earlier)->key, each->key);
        if (!listed)
            buffer_add(missing, &each, sizeof each);
    }
}

static void share_with_twins(const run *self, const buffer *compiled)
{
    EACH (lookup *, source, *compiled)
        EACH (lookup, each, self->build->lookups)
            if (each != *source && digest_equal(each->key, (*source)->key)) {
                each->outcome = (*source)->outcome;
                each->why = (*source)->why;
                each->binary = (*source)->binary;
                set_log(self, each, buffer_span(&(*source)->log));
            }
}

/* Compiles what is missing, unless another process does so first. */
static int fill(const run *self)
{
    buffer missing = {0};
    buffer claims = {0};
    list_missing(self, &missing);
    if (missing.size > 0)
        qsort(missing.data, COUNT(lookup *, missing), sizeof(lookup *), by_key);
    if (self->cache->mode == CLCACHE_MODE_READWRITE && !self->build->defers_storing) {
        EACH (lookup *, each, missing) {
            store_claim *claim = PUSH(store_claim, claims);
            if (claim)
                *claim = store_claim_key(self->cache->local, (*each)->key);
        }
        EACH (lookup, each, self->build->lookups)
            if (each->binary.size == 0)
                find(self, each);
    }
    list_missing(self, &missing);
    int error = missing.size > 0 ? compile(self, &missing, true) : 0;
    EACH (store_claim, claim, claims)
        store_release(*claim);
    share_with_twins(self, &missing);
    buffer_free(&claims);
    buffer_free(&missing);
    return error;
}

static void account(const run *self, bool loaded)
{
    clcache *cache = self->cache;
    EACH (lookup, each, self->build->lookups) {
        const entry *found = &each->held.entry;
        if (each->outcome == CLCACHE_HIT) {
            set_log(self, each, found->log);
            reason_set(&each->why, "%s from %s", entry_state_name(found->state), each->held.origin);
        }
        if (loaded && each->target.driver->locate) {
            buffer place = {0};
            each->target.driver->locate(each->binary, &place);
            cache_watch(cache, each->key, each->target.driver, buffer_span(&place));
            buffer_free(&place);
        }
        if (each->outcome == CLCACHE_HIT)
            store_count_hit(cache->local, found->compile_nanoseconds);
        else if (each->outcome == CLCACHE_MISS)
            store_count_miss(cache->local);
        cache_log(cache, each->outcome, each->outcome == CLCACHE_BYPASS ? "" : digest_to_hex(each->key).text,
                  recipe_name(self->recipe), buffer_text(&each->target.name), each->why.text);
    }
}

static int load_or_compile(const run *self, bool *loaded)
{
    const char *bypass = why_bypass(self);
    if (bypass)
        bypass_all(self, bypass);
    bool refresh = self->cache->mode == CLCACHE_MODE_REFRESH;
    EACH (lookup, each, self->build->lookups) {
        if (bypass)
            break;
        each->key = entry_key(self->recipe, &each->target);
        each->outcome = CLCACHE_MISS;
        reason_set(&each->why, refresh ? "a refresh was asked for" : "not in the cache");
        if (!refresh)
            find(self, each);
    }
    if ((*loaded = !bypass && load_all(self)))
        return 0;
    if (self->cache->mode == CLCACHE_MODE_STRICT || (bypass && self->build->stands_in))
        return CLCACHE_NOT_CACHED;
    int error = bypass ? 0 : fill(self);
    if (error || self->build->program || (*loaded = !bypass && load_all(self)))
        return error;
    return compile_for_all(self);
}

int build_run(build *self, clcache *cache, const recipe *from, reason *why)
{
    run this_run = {self, cache, from};
    bool loaded = false;
    int error = load_or_compile(&this_run, &loaded);
    account(&this_run, loaded);
    if (error)
        reason_set(why, "%s did not build: %s", recipe_name(from), clcache_strerror(error));
    EACH (lookup, each, self->lookups)
        if (error == CLCACHE_NOT_CACHED && each->outcome != CLCACHE_HIT)
            reason_set(why, "strict mode does not compile %s for %s: %s", recipe_name(from),
                       buffer_text(&each->target.name), each->why.text);
    return error;
}
