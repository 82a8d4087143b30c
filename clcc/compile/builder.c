#include "compile/builder.h"

#include "base/clock.h"
#include "cache/former_key.h"
#include "cache/portable.h"
#include "cache/produce.h"
#include "cli/terminal.h"
#include "compile/kernel_review.h"
#include "recipe/snapshot.h"

#include <pthread.h>

/* A program on one kind of device. */
typedef struct {
    const planned *program;
    const device *device;
} task;

typedef struct {
    const builder *settings;
    const plan *plan;
    clcache *cache;
    pool *workers;
    LIST(task) tasks;

    pthread_mutex_t lock; /* guards the fields below, and what the settings point to */
    kernel_review review;
    size_t done;
    size_t total;
    int status;
} build_state;

/* What became of a task. */
typedef struct {
    result_status status;
    digest key;
    product made;
    buffer log;
    reason note;
    bool cache_failed;
    uint64_t nanoseconds;
} outcome;

static bool are_identical(const device *a, const device *b)
{
    return digest_equal(a->device_info.digest, b->device_info.digest);
}

/* Reports for the task's device and for each that is identical to it. */
static void report(build_state *self, const task *subject, const outcome *got)
{
    const entry *built = got->made.held.value.size > 0 ? &got->made.held.entry : NULL;
    result each = {subject->program,
                   .status = got->status,
                   .stored = got->made.is_stored,
                   .key = got->key,
                   .log = buffer_span(&got->log),
                   .note = got->note.text,
                   .binary = built ? built->binary : span_of(""),
                   .nanoseconds = got->nanoseconds};
    size_t position = (size_t)(subject->program - self->plan->programs.items);
    pthread_mutex_lock(&self->lock);
    EACH (same, subject->program->devices) {
        if (!are_identical(*same, subject->device))
            continue;
        each.device = *same;
        each.order = position * self->plan->devices.count + (size_t)(*same - self->plan->devices.items);
        self->settings->finished(self->settings->user, &each);
        self->done++;
    }
    if (self->settings->remote && each.stored && each.status == RESULT_BUILT)
        sync_note_built(self->settings->remote, each.key);
    kernel_review_add(&self->review, built);
    bool lacks_compiler =
        subject->device->device_info.isa && got->made.made.error == CL_COMPILER_NOT_AVAILABLE;
    int status = got->cache_failed || lacks_compiler ? EXIT_UNAVAILABLE
                 : got->status == RESULT_FAILED      ? EXIT_FAILED
                                                     : EXIT_DONE;
    self->status = worse_status(self->status, status);
    if (got->nanoseconds > 0)
        progress_show(self->done, self->total, "compiling");
    pthread_mutex_unlock(&self->lock);
}

static void show_progress(build_state *self)
{
    pthread_mutex_lock(&self->lock);
    progress_show(self->done, self->total, "compiling");
    pthread_mutex_unlock(&self->lock);
}

/* Compiles without linking, since the diagnostics come from the front end. */
static void check(build_state *self, const device_info *info, const recipe *from, outcome *got)
{
    buffer body = {0};
    recipe fitted = recipe_fit(from, info);
    fitted.kind = from->kind == RECIPE_BUILD ? RECIPE_COMPILE : from->kind;
    put_recipe_job(&body, &fitted, true);
    pool_call(self->workers, info, MESSAGE_CHECK, &body, &got->made.made);
    got->status = got->made.made.error ? RESULT_FAILED : RESULT_BUILT;
    got->note = got->made.made.note;
    buffer_free(&body);
}

/* Derives a task's status and note from what cache_produce() made. `no_key` says why the program cannot be
 * cached, or is NULL if it can. */
static void set_outcome(const production *order, const char *no_key, outcome *got)
{
    const product *made = &got->made;
    const char *why_unstorable = made->made.uncertain.text[0] ? made->made.uncertain.text : no_key;
    reason lack;
    got->note = made->made.note;
    got->status = RESULT_FAILED;
    if (made->made.error)
        return;
    if (made->held.value.size == 0 || (!made->is_stored && !why_unstorable)) {
        got->cache_failed = true;
        reason_set(&got->note, "compiled but not stored: %s", made->fault.text);
    } else if (!entry_meets(&made->held.entry, order->need, &lack)) {
        bool has_cause = got->note.text[0] && order->device_info->driver->compile_kernel;
        reason_set(&got->note, "%s%sthe entry is %s", has_cause ? got->note.text : "", has_cause ? "; " : "",
                   lack.text);
    } else {
        got->status = made->has_gained ? RESULT_BUILT : RESULT_CACHED;
        if (why_unstorable)
            reason_set(&got->note, "compiled but not stored: %s", why_unstorable);
    }
}

/* Looks the program up and logs the lookup. Returns true when nothing is to be compiled: the entry is cached,
 * or compiling is forbidden, or its result could not be stored. */
static bool look_up(const build_state *self, const production *order, const char *no_key, const task *subject,
                    outcome *got)
{
    const builder *settings = self->settings;
    held_entry *held = &got->made.held;
    reason why;
    reason_set(&why, "%s", no_key ? no_key : order->replaces ? "--force was given" : "not in the cache");
    bool found = !no_key && !order->replaces &&
                 cache_lookup(self->cache, order->key, order->device_info, &(digest_list){0}, held, &why);
    reason lack;
    bool meets = found && entry_meets(&held->entry, order->need, &lack);
    /* An entry that was built for a target also serves an application on this device, so it satisfies
     * --require-cached. Any other build gives the device an entry of its own. */
    if (!meets && !no_key && settings->require_cached &&
        portable_lookup(self->cache, order->recipe, order->device_info, NULL, &got->key, held, &why)) {
        found = true;
        meets = entry_meets(&held->entry, order->need, &lack);
    }
    bool is_cached =
        meets && (settings->require_cached || !entry_can_gain(&held->entry, order->device_info, order->need,
                                                              pool_seconds(self->workers)));
    if (meets)
        cache_describe_hit(held, &why);
    else if (found)
        reason_set(&why, "the entry is %s", lack.text);
    cache_log(self->cache,
              outcome_name(is_cached ? CLCACHE_HIT
                           : no_key  ? CLCACHE_BYPASS
                                     : CLCACHE_MISS),
              no_key ? "" : digest_to_hex(order->key).text, subject->program->name,
              buffer_text(&order->device_info->name), why.text);
    got->made.is_stored = is_cached;
    got->status = is_cached ? RESULT_CACHED : RESULT_FAILED;
    if (!is_cached && settings->require_cached)
        got->note = why;
    else if (!is_cached && !no_key)
        got->cache_failed = !store_writable(self->cache->local, &got->note);
    return is_cached || settings->require_cached || got->cache_failed;
}

/* Notes what an application may still have to compile: a kernel that was left out, or everything on a driver
 * that compiles its binaries at each load. */
static void note_remaining_compilation(outcome *got)
{
    reason words;
    if (got->status == RESULT_FAILED || got->note.text[0])
        return;
    const entry *built = &got->made.held.entry;
    if (entry_judge(built, &words) != ENTRY_COMPLETE || drivers_compile_at_load(built->identity))
        reason_set(&got->note, "the entry is %s", words.text);
}

static void build_task(build_state *self, const task *subject, const recipe *from, outcome *got)
{
    const device_info *info = &subject->device->device_info;
    const char *no_key = entry_why_no_key(from, info, RULES_OF_CLCACHE);
    buffer launch_sizes = {0};
    got->key =
        self->settings->kind == JOB_STORE ? cache_key_for(self->cache, from, info) : entry_key(from, info);
    production order = {self->cache,
                        info,
                        got->key,
                        from,
                        planned_need(subject->program, info, &launch_sizes),
                        .replaces = self->settings->kind == JOB_FORCE,
                        .has_no_key = no_key != NULL,
                        .workers = self->workers};
    if (no_key && !self->settings->wants_binary)
        order.need = (need){0};
    if (!look_up(self, &order, no_key, subject, got)) {
        uint64_t start = clock_now();
        show_progress(self);
        product_free(&got->made);
        cache_produce(&order, &got->made);
        set_outcome(&order, no_key, got);
        got->nanoseconds = clock_now() - start;
    }
    if (!no_key)
        note_remaining_compilation(got);
    buffer_free(&launch_sizes);
}

static void do_task(void *user, size_t index)
{
    build_state *self = user;
    const builder *settings = self->settings;
    const task *subject = self->tasks.items + index;
    if (workers_interruption())
        return;
    recipe from;
    outcome got = {.status = RESULT_FAILED};
    if (planned_resolve(subject->program, &from, &got.note) == 0) {
        if (settings->inputs) {
            pthread_mutex_lock(&self->lock);
            depfile_add_recipe(settings->inputs, &from);
            pthread_mutex_unlock(&self->lock);
        }
        if (settings->kind == JOB_ONLY_CHECK) {
            uint64_t start = clock_now();
            show_progress(self);
            check(self, &subject->device->device_info, &from, &got);
            got.nanoseconds = clock_now() - start;
        } else {
            build_task(self, subject, &from, &got);
        }
        const product *made = &got.made;
        snapshot_name_log(
            &from, made->held.value.size > 0 ? made->held.entry.log : buffer_span(&made->made.log), &got.log);
    }
    if (got.status != RESULT_FAILED || !workers_interruption())
        report(self, subject, &got);
    product_free(&got.made);
    buffer_free(&got.log);
    recipe_free(&from);
}

/* Identical devices share an entry, so only the first of them gets a task. */
static void list_tasks(build_state *self)
{
    EACH (program, self->plan->programs)
        EACH (each, program->devices) {
            const device **first = program->devices.items;
            while (!are_identical(*first, *each))
                first++;
            if (first == each)
                must(APPEND(self->tasks, (task){program, *each}));
            self->total++;
        }
}

static int run_tasks(const builder *self, const plan *work, clcache *cache)
{
    build_state state = {self, work, cache, workers_open(self->workers), .lock = PTHREAD_MUTEX_INITIALIZER};
    list_tasks(&state);
    pool_each(state.workers, state.tasks.count, do_task, &state);
    workers_close(state.workers);
    progress_clear();
    LIST_FREE(state.tasks);
    state.review.lacks_some_programs |= workers_interruption() != 0;
    int status = kernel_review_finish(&state.review, work, self->quiet || workers_interruption());
    if (workers_interruption())
        return complain(128 + workers_interruption(),
                        "interrupted after %zu of %zu; what was compiled is kept", state.done, state.total);
    return worse_status(status, state.status);
}

int builder_run(const builder *self, const plan *work, clcache *cache)
{
    int status = self->remote && self->kind != JOB_FORCE ? sync_fetch(self->remote, work, cache) : EXIT_DONE;
    if (!status)
        status = run_tasks(self, work, cache);
    if (self->remote && !workers_interruption())
        sync_upload(self->remote, cache);
    return status;
}
