#include "builder.h"

#include "cache/cache.h"
#include "pool.h"
#include "recipe/snapshot.h"
#include "terminal.h"

#include <sched.h>
#include <stdlib.h>

enum { DEFAULT_TIMEOUT = 600 };

typedef struct {
    const builder *settings;
    const plan *plan;
    clcache *cache;
    pool pool;
    size_t done;
    size_t total;
    int status;
} run;

/* A program on one kind of device. */
typedef struct {
    const planned *program;
    const device *device;
    digest key;
} ticket;

static bool are_twins(const device *a, const device *b)
{
    return digest_equal(a->target.digest, b->target.digest);
}

/* Reports for the ticket's device and for each that is identical to it. */
static void report(run *self, const ticket *subject, const answer *given, uint64_t nanoseconds)
{
    reason note;
    reason_set(&note, "%.*s", (int)given->note.size, given->note.size > 0 ? given->note.data : "");
    result each = {subject->program,          .status = given->status,
                   .stored = given->stored,   .log = given->log.size > 0 ? given->log : span_of(""),
                   .note = note.text,         .binary = given->binary,
                   .nanoseconds = nanoseconds};
    each.stored_key = subject->key;
    if (given->stored)
        each.key = digest_to_hex(subject->key);
    size_t position = (size_t)(subject->program - ITEMS(planned, self->plan->programs));
    EACH (const device *, twin, subject->program->devices) {
        if (!are_twins(*twin, subject->device))
            continue;
        each.device = *twin;
        each.order = position * COUNT(device, self->plan->devices) +
                     (size_t)(*twin - ITEMS(device, self->plan->devices));
        self->settings->finished(self->settings->user, &each);
        self->done++;
    }
    int status = given->cache_failed              ? EXIT_UNAVAILABLE
                 : given->status == RESULT_FAILED ? EXIT_FAILED
                                                  : EXIT_DONE;
    self->status = status > self->status ? status : self->status;
}

static void report_failure(run *self, const ticket *subject, const char *why, bool cache_failed)
{
    report(self, subject, &(answer){RESULT_FAILED, .cache_failed = cache_failed, .note = span_of(why)}, 0);
}

static void on_answer(void *user, void *subject, const answer *given, uint64_t nanoseconds)
{
    run *self = user;
    if (given) {
        report(self, subject, given, nanoseconds);
        progress_show(self->done, self->total, "compiling");
    }
    free(subject);
}

/* Reports a finished entry, or says what is lacking. */
static bool report_cached(run *self, const ticket *subject, const recipe *from, span shapes, reason *why)
{
    held_entry held = {0};
    reason_set(why, "not in the cache");
    bool found = cache_find(self->cache, subject->key, NULL, &held, why);
    bool finished = found && entry_is_finished(&held.entry, shapes);
    if (finished) {
        buffer log = {0};
        snapshot_name_log(from, held.entry.log, &log);
        report(self, subject,
               &(answer){RESULT_CACHED, true, false, buffer_span(&log), held.entry.note, held.entry.binary},
               0);
        reason_set(why, "%s from %s", entry_state_name(held.entry.state), held.origin);
        buffer_free(&log);
    } else if (found) {
        reason_set(why, held.entry.state == ENTRY_UNFINISHED ? "cached, but not finished to machine code"
                                                             : "cached, but not for these launch shapes");
    }
    buffer_free(&held.value);
    return finished;
}

static void submit(run *self, const ticket *subject, const recipe *from, span shapes)
{
    const builder *settings = self->settings;
    buffer message = {0};
    put_job(&message, &(job){settings->kind, settings->wants_binary, subject->device->target.digest, shapes},
            from);
    ticket *copy = must(malloc(sizeof *copy));
    *copy = *subject;
    progress_show(self->done, self->total, "compiling");
    pool_submit(&self->pool, buffer_span(&message), copy);
    buffer_free(&message);
}

static void build_for(run *self, ticket subject, const recipe *from)
{
    const builder *settings = self->settings;
    const target *aim = &subject.device->target;
    const char *no_key = entry_why_no_key(from, aim);
    bool storing = settings->kind != JOB_ONLY_CHECK;
    subject.key = entry_key(from, aim);
    buffer shapes = {0};
    target_shapes(aim, buffer_span(&subject.program->shapes), &shapes);

    reason why;
    reason_set(&why, "%s", no_key ? no_key : "--force was given");
    bool cached = !no_key && settings->kind == JOB_STORE &&
                  report_cached(self, &subject, from, buffer_span(&shapes), &why);
    if (storing)
        cache_log(self->cache,
                  cached   ? CLCACHE_HIT
                  : no_key ? CLCACHE_BYPASS
                           : CLCACHE_MISS,
                  no_key ? "" : digest_to_hex(subject.key).text, subject.program->name,
                  buffer_text(&aim->name), why.text);
    if (!cached && settings->require_cached)
        report_failure(self, &subject, why.text, false);
    else if (!cached && storing && !no_key && !store_writable(self->cache->local, &why))
        report_failure(self, &subject, why.text, true);
    else if (!cached)
        submit(self, &subject, from, buffer_span(&shapes));
    buffer_free(&shapes);
}

static void build_program(run *self, const planned *program)
{
    recipe from;
    reason why;
    int error = planned_resolve(program, &from, &why);
    /* A check needs only the front end. */
    if (!error && self->settings->kind == JOB_ONLY_CHECK && from.kind == RECIPE_BUILD)
        from.kind = RECIPE_COMPILE;
    if (!error && self->settings->resolved)
        self->settings->resolved(self->settings->user, &from);
    EACH (const device *, each, program->devices) {
        const device **first = ITEMS(const device *, program->devices);
        while (!are_twins(*first, *each))
            first++;
        ticket subject = {program, *each, {{0}}};
        if (first == each && error)
            report_failure(self, &subject, why.text, false);
        else if (first == each)
            build_for(self, subject, &from);
    }
    recipe_free(&from);
}

static long count_cores(void)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

int builder_run(const builder *self, const plan *work, clcache *cache)
{
    run state = {self, work, cache, .status = EXIT_DONE};
    state.pool = (pool){self->jobs ? self->jobs : count_cores(),
                        self->timeout ? self->timeout : DEFAULT_TIMEOUT, on_answer, .user = &state};
    EACH (planned, program, work->programs)
        state.total += COUNT(const device *, program->devices);
    EACH (planned, program, work->programs)
        if (!pool_interruption())
            build_program(&state, program);
    pool_finish(&state.pool);
    progress_clear();
    if (pool_interruption())
        return complain(128 + pool_interruption(), "interrupted after %zu of %zu; what was finished is kept",
                        state.done, state.total);
    return state.status;
}
