#include "compile/builder.h"

#include "cache/cache.h"
#include "cli/terminal.h"
#include "compile/pool.h"
#include "recipe/snapshot.h"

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

/* Programs are looked up many at a time, which costs much less than one by one. */
enum { BATCH_PROGRAMS = 64, BATCH_BYTES = 16 << 20 };

typedef struct {
    recipe recipe;
    int error;
    reason why;
} source;

/* What the stores have for a ticket. */
typedef struct {
    ticket subject;
    const source *from;
    buffer shapes;
    bool finished;
    reason why;
    buffer log;
    buffer note;
    buffer binary;
} inquiry;

typedef struct {
    run *run;
    source sources[BATCH_PROGRAMS];
    size_t count;
    size_t bytes;
    buffer inquiries;
    buffer keys; /* one for each inquiry */
    const char *origin;
} batch;

static void add_program(batch *self, const planned *program)
{
    const builder *settings = self->run->settings;
    source *from = &self->sources[self->count++];
    from->error = planned_resolve(program, &from->recipe, &from->why);
    /* A check needs only the front end. */
    if (!from->error && settings->kind == JOB_ONLY_CHECK && from->recipe.kind == RECIPE_BUILD)
        from->recipe.kind = RECIPE_COMPILE;
    if (!from->error && settings->resolved)
        settings->resolved(settings->user, &from->recipe);
    EACH (recipe_unit, unit, from->recipe.units)
        EACH (recipe_file, file, unit->files)
            self->bytes += file->text.size;

    EACH (const device *, each, program->devices) {
        const device **first = ITEMS(const device *, program->devices);
        while (!are_twins(*first, *each))
            first++;
        if (first != each)
            continue;
        inquiry *asked = must(PUSH(inquiry, self->inquiries));
        asked->subject = (ticket){program, *each, entry_key(&from->recipe, &(*each)->target)};
        asked->from = from;
        target_shapes(&(*each)->target, buffer_span(&program->shapes), &asked->shapes);
        must(buffer_add(&self->keys, &asked->subject.key, sizeof(digest)));
    }
}

static void see_value(void *user, size_t index, span value)
{
    const batch *self = user;
    inquiry *asked = ITEMS(inquiry, self->inquiries) + index;
    entry found;
    if (asked->finished || !entry_read(value, &found))
        return;
    asked->finished = entry_is_finished(&found, buffer_span(&asked->shapes));
    if (!asked->finished) {
        reason_set(&asked->why, found.state == ENTRY_UNFINISHED ? "cached, but not finished to machine code"
                                                                : "cached, but not for these launch shapes");
        return;
    }
    reason_set(&asked->why, "%s from %s", entry_state_name(found.state), self->origin);
    snapshot_name_log(&asked->from->recipe, found.log, &asked->log);
    buffer_add_span(&asked->note, found.note);
    if (self->run->settings->wants_binary)
        must(buffer_add(&asked->binary, found.binary.data, found.binary.size));
}

/* `miss` is the reason for a key that no store has. */
static void act(run *self, const inquiry *asked, const char *miss)
{
    const builder *settings = self->settings;
    const ticket *subject = &asked->subject;
    const recipe *from = &asked->from->recipe;
    const target *aim = &subject->device->target;
    const char *no_key = entry_why_no_key(from, aim, RULES_OF_CLCACHE);
    bool storing = settings->kind != JOB_ONLY_CHECK;
    bool cached = !no_key && asked->finished;
    const char *why = no_key ? no_key : asked->why.text[0] ? asked->why.text : miss;
    if (storing)
        cache_log(self->cache,
                  cached   ? CLCACHE_HIT
                  : no_key ? CLCACHE_BYPASS
                           : CLCACHE_MISS,
                  no_key ? "" : digest_to_hex(subject->key).text, subject->program->name,
                  buffer_text(&aim->name), why);
    reason fault;
    if (cached)
        report(self, subject,
               &(answer){RESULT_CACHED, true, false, buffer_span(&asked->log), buffer_span(&asked->note),
                         buffer_span(&asked->binary)},
               0);
    else if (settings->require_cached)
        report_failure(self, subject, why, false);
    else if (storing && !no_key && !store_writable(self->cache->local, &fault))
        report_failure(self, subject, fault.text, true);
    else
        submit(self, subject, from, buffer_span(&asked->shapes));
}

/* Leaves the batch empty. */
static void build_batch(batch *self)
{
    bool looks_up = self->run->settings->kind == JOB_STORE;
    reason miss;
    reason_set(&miss, looks_up ? "not in the cache" : "--force was given");
    store *each;
    for (size_t i = 0; looks_up && (each = cache_store_at(self->run->cache, i)); i++) {
        self->origin = store_path(each);
        store_get_each(each, ITEMS(digest, self->keys), COUNT(digest, self->keys), see_value, self, &miss);
    }
    EACH (inquiry, asked, self->inquiries) {
        if (asked->from->error)
            report_failure(self->run, &asked->subject, asked->from->why.text, false);
        else if (!pool_interruption())
            act(self->run, asked, miss.text);
        buffer_free(&asked->shapes);
        buffer_free(&asked->log);
        buffer_free(&asked->note);
        buffer_free(&asked->binary);
    }
    while (self->count > 0)
        recipe_free(&self->sources[--self->count].recipe);
    self->bytes = 0;
    buffer_free(&self->inquiries);
    buffer_free(&self->keys);
}

static void build_all(run *self)
{
    batch *next = must(calloc(1, sizeof *next));
    next->run = self;
    EACH (planned, program, self->plan->programs) {
        if (!pool_interruption())
            add_program(next, program);
        if (next->count == BATCH_PROGRAMS || next->bytes > BATCH_BYTES)
            build_batch(next);
    }
    build_batch(next);
    free(next);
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
    build_all(&state);
    pool_finish(&state.pool);
    progress_clear();
    if (pool_interruption())
        return complain(128 + pool_interruption(), "interrupted after %zu of %zu; what was finished is kept",
                        state.done, state.total);
    return state.status;
}
