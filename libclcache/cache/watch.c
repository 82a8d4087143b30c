#include "cache/watch.h"

#include "base/clock.h"
#include "base/thread.h"
#include "cache/journal.h"
#include "cache/shared_lock.h"
#include "driver/code.h"
#include "driver/variables.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A round looks at every folder. The pause after it keeps that under a percent of one core. */
#define SHORTEST_PAUSE (250 * MILLISECOND)
#define LONGEST_PAUSE (3 * SECOND)
enum { PAUSE_PER_ROUND = 200 };

/* A file's time comes from a clock that lags by up to a tick. */
#define FILE_CLOCK_LAG (10 * MILLISECOND)

typedef struct watch {
    clcache *cache;
    digest key;
    buffer folder;
    uint64_t since;  /* older files were not compiled for this process */
    digest identity; /* of the entry that the code was compiled from */
    target driver; /* only its vendor and its library; no vendor in another process than the application's */
    digest variables;

    /* Under the lock. */
    struct watch *next;
    size_t count; /* of the launch sizes that the folder had when they were last all taken */
    table logged;
    size_t users;
    bool has_ended;
} watch;

static watch *watches;
static pid_t watching_process; /* the one in which the thread runs: a forked child has none */

typedef struct {
    watch *watch;
    buffer compiled; /* launch sizes */
} round_result;

static void note_found(void *user, launch_size each, uint64_t written)
{
    round_result *self = user;
    size_t start = self->compiled.size;
    if (written < self->watch->since)
        return;
    launch_sizes_add(&self->compiled, each);
    span line = span_from(buffer_span(&self->compiled), start);
    shared_lock();
    bool is_logged = table_get(&self->watch->logged, line, NULL);
    table_set(&self->watch->logged, line, 0);
    shared_unlock();
    if (is_logged)
        buffer_truncate(&self->compiled, start);
}

static void log_compiled(const watch *self, const entry *found, span launch_sizes, const char *fault)
{
    buffer texts[3] = {{0}};
    buffer_add_span(&texts[0], found->name);
    buffer_add_span(&texts[1], found->device);
    for (launch_size each; launch_sizes_next(&launch_sizes, &each);) {
        buffer_truncate(&texts[2], 0);
        launch_size_describe(each, &texts[2]);
        buffer_format(&texts[2], "; compiled at its launch and %s%s", fault ? "not stored: " : "stored",
                      fault ? fault : "");
        cache_log(self->cache, "compile", digest_to_hex(self->key).text, buffer_text(&texts[0]),
                  buffer_text(&texts[1]), buffer_text(&texts[2]));
        journal_note_launch_size(EVENT_COMPILED, self->key, each);
        if (fault && cache_writes(self->cache))
            journal_note(EVENT_UNSTORED, span_of(fault));
    }
    for (size_t i = 0; i < LENGTH(texts); i++)
        buffer_free(&texts[i]);
}

/* PoCL 7 reads some variables anew for each kernel that it compiles. */
static digest digest_variables(target blank)
{
    variables_identify(&blank);
    buffer_add_text(&blank.identity, blank.doubt.text);
    digest result = digest_of(buffer_span(&blank.identity));
    target_free(&blank);
    return result;
}

/* False when there was code to add, and the cache did not take it. Two threads may do this at once. */
static bool capture(watch *self, bool retries)
{
    size_t count = code_count(buffer_text(&self->folder));
    shared_lock();
    bool has_changed = count != self->count;
    shared_unlock();
    if (!has_changed && !retries)
        return true;
    held_entry found = {0};
    buffer binary = {0};
    round_result result = {.watch = self};
    reason fault = {
        "its kernel has as many launch sizes as an entry holds; \"clcc finish\" makes code for any size"};
    if (self->driver.vendor && !digest_equal(digest_variables(self->driver), self->variables))
        code_disown(buffer_text(&self->folder));
    bool is_there = cache_lookup(self->cache, self->key, NULL, NULL, &found, NULL) &&
                    digest_equal(digest_of(found.entry.identity), self->identity);
    bool gained =
        is_there && code_collect(found.entry.binary, buffer_text(&self->folder),
                                 store_unpacked_limit(self->cache->local), &binary, note_found, &result);
    entry changed = found.entry;
    changed.binary = buffer_span(&binary);
    bool stored = gained && (cache_writes(self->cache) || because(&fault, "the cache is read-only")) &&
                  entry_update(&found, changed) && cache_merge(self->cache, self->key, &found, &fault);
    if (is_there)
        log_compiled(self, &found.entry, buffer_span(&result.compiled), stored ? NULL : fault.text);
    shared_lock();
    self->count = count;
    shared_unlock();
    buffer_free(&result.compiled);
    buffer_free(&binary);
    buffer_free(&found.value);
    return stored || !gained;
}

static void watch_free(watch *self)
{
    clcache_close(self->cache);
    buffer_free(&self->folder);
    table_free(&self->logged);
    free(self);
}

/* An application may open its cache anew for each build, and those share one watch. */
static bool are_alike(const clcache *a, const clcache *b)
{
    return a->mode == b->mode && strcmp(store_path(a->local), store_path(b->local)) == 0;
}

/* Of those that are chosen by a cache or by a folder; NULL chooses all. One chosen by its folder ends. */
static bool capture_all(const clcache *cache, const char *folder)
{
    bool all_stored = true;
    watch *ended = NULL;
    shared_lock();
    for (watch *each = watches; each; each = each->next) {
        if ((cache && !are_alike(each->cache, cache)) ||
            (folder && !span_is(buffer_span(&each->folder), folder)))
            continue;
        each->users++;
        shared_unlock();
        all_stored &= capture(each, cache != NULL);
        shared_lock();
        each->users--;
        each->has_ended |= folder != NULL;
    }
    for (watch **link = &watches, *each; (each = *link);) {
        if (each->has_ended && each->users == 0) {
            *link = each->next;
            each->next = ended;
            ended = each;
        } else {
            link = &each->next;
        }
    }
    shared_unlock();
    for (watch *next; ended; ended = next) {
        next = ended->next;
        watch_free(ended);
    }
    return all_stored;
}

static void *keep_watching(void *argument)
{
    for (uint64_t pause = SHORTEST_PAUSE;;) {
        thread_sleep(pause);
        uint64_t start = clock_read(CLOCK_THREAD_CPUTIME_ID);
        capture_all(NULL, NULL);
        pause = (clock_read(CLOCK_THREAD_CPUTIME_ID) - start) * PAUSE_PER_ROUND;
        pause = pause < SHORTEST_PAUSE ? SHORTEST_PAUSE : pause > LONGEST_PAUSE ? LONGEST_PAUSE : pause;
    }
    return argument;
}

static void capture_at_exit(void)
{
    capture_all(NULL, NULL);
}

static void guard_exit(void)
{
    atexit(capture_at_exit);
}

static size_t count_launch_sizes(span binary)
{
    code_kernel_list kernels = {0};
    size_t count = 0;
    code_list(binary, &kernels, NULL);
    EACH (kernel, kernels)
        count += kernel->num_launch_sizes + kernel->has_generic;
    LIST_FREE(kernels);
    return count;
}

static void note_in_journal(const watch *self)
{
    buffer noted = {0};
    put_digest(&noted, self->key);
    put_digest(&noted, self->identity);
    put_u64(&noted, self->since);
    put_u64(&noted, self->count);
    put_u64(&noted, store_max_size(self->cache->local));
    put_span(&noted, span_of(store_path(self->cache->local)));
    put_span(&noted, buffer_span(&self->folder));
    journal_note_file(EVENT_WATCH, "", &noted);
    buffer_free(&noted);
}

void watch_resume(span noted)
{
    reader in = {noted, false};
    watch self = {.key = take_digest(&in)};
    self.identity = take_digest(&in);
    self.since = take_u64(&in);
    self.count = (size_t)take_u64(&in);
    clcache_options options = {.max_size = take_u64(&in), .mode = CLCACHE_MODE_READWRITE};
    buffer directory = {0};
    buffer_add_span(&directory, take_span(&in));
    buffer_add_span(&self.folder, take_span(&in));
    options.directory = buffer_text(&directory);
    if (reader_finished(&in) && self.folder.size > 0 && clcache_open(&options, &self.cache) == 0)
        capture(&self, false);
    clcache_close(self.cache);
    buffer_free(&directory);
    buffer_free(&self.folder);
    table_free(&self.logged);
}

static bool is_watched(const watch *wanted)
{
    for (const watch *each = watches; each; each = each->next)
        if (digest_equal(each->key, wanted->key) &&
            span_equal(buffer_span(&each->folder), buffer_span(&wanted->folder)) &&
            are_alike(each->cache, wanted->cache))
            return true;
    return false;
}

void watch_begin(clcache *cache, digest key, const target *device, const entry *from, const char *folder)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    bool has_purpose = cache_writes(cache) || cache->log.size > 0 || journal_is_open();
    watch *added = has_purpose ? malloc(sizeof *added) : NULL;
    if (!added)
        return;
    *added = (watch){cache_retain(cache),
                     key,
                     .since = clock_wall() - FILE_CLOCK_LAG,
                     .count = count_launch_sizes(from->binary),
                     .identity = digest_of(from->identity),
                     .driver = {.vendor = device->vendor, .library = device->library}};
    added->variables = digest_variables(added->driver);
    buffer_add_text(&added->folder, folder);
    if (journal_is_open() && cache_writes(cache))
        note_in_journal(added);
    shared_lock();
    bool is_new = !added->folder.failed && !is_watched(added);
    if (is_new) {
        added->next = watches;
        watches = added;
    }
    bool starts = cache->uses_workers && watching_process != getpid();
    watching_process = starts ? getpid() : watching_process;
    shared_unlock();
    if (!is_new)
        watch_free(added);
    pthread_once(&once, guard_exit);
    if (starts)
        thread_start(keep_watching, NULL);
}

void watch_end(const char *folder)
{
    capture_all(NULL, folder);
}

int clcache_capture(clcache *cache)
{
    cache = cache_or_default(cache);
    return !cache ? CL_OUT_OF_HOST_MEMORY : capture_all(cache, NULL) ? 0 : CLCACHE_NOT_STORED;
}
