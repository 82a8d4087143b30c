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

/* In each round the thread looks at every folder. It then pauses for a multiple of the processor time that
 * the round took, within these bounds, to stay under one percent of a core. */
#define SHORTEST_PAUSE (250 * MILLISECOND)
#define LONGEST_PAUSE (3 * SECOND)
enum { PAUSE_TO_WORK_RATIO = 200 };

/* A file's time comes from a clock that lags by up to a tick. */
#define FILE_CLOCK_LAG (10 * MILLISECOND)

typedef struct watch {
    clcache *cache;
    digest key;
    buffer folder;
    uint64_t since;     /* older files were not compiled for this process */
    digest identity;    /* of the entry that the code was compiled from */
    device_info driver; /* only its vendor and library are set, and in watch_resume() not even those */
    digest variables;   /* the driver's environment variables when the watch began */

    /* These are guarded by the shared lock. */
    struct watch *next;
    size_t count; /* how many launch sizes the folder had at the last capture */
    table logged; /* the launch sizes that the log has been told of */
    size_t users; /* the threads that are capturing, for which it must not be freed */
    bool has_ended;
} watch;

static watch *watches;
static pid_t watching_process; /* the one in which the thread runs: a forked child has none */

typedef struct {
    watch *watch;
    buffer compiled; /* the launch sizes that were compiled for this process and are not logged yet */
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
    buffer name = {0};
    buffer device = {0};
    buffer text = {0};
    buffer_add_span(&name, found->name);
    buffer_add_span(&device, found->device);
    for (launch_size each; launch_sizes_next(&launch_sizes, &each);) {
        buffer_truncate(&text, 0);
        launch_size_describe(each, &text);
        buffer_format(&text, "; compiled at its launch and %s%s", fault ? "not stored: " : "stored",
                      fault ? fault : "");
        cache_log(self->cache, "compile", digest_to_hex(self->key).text, buffer_text(&name),
                  buffer_text(&device), buffer_text(&text));
        journal_note_launch_size(EVENT_COMPILED, self->key, each);
        if (fault && cache_writes(self->cache))
            journal_note(EVENT_UNSTORED, span_of(fault));
    }
    buffer_free(&name);
    buffer_free(&device);
    buffer_free(&text);
}

/* PoCL 7 reads some environment variables anew for each kernel that it compiles. If they have changed since
 * the watch began, the folder's code may not match the entry's key, and must not be stored. */
static digest digest_variables(device_info blank)
{
    variables_identify(&blank);
    buffer_add_text(&blank.identity, blank.doubt.text);
    digest result = digest_of(buffer_span(&blank.identity));
    device_info_free(&blank);
    return result;
}

/* Whether the folder has gained or lost code since the last capture(). This reads no file. */
static bool has_changed(const watch *self)
{
    size_t count = code_count(buffer_text(&self->folder));
    shared_lock();
    bool differs = count != self->count;
    shared_unlock();
    return differs;
}

/* Adds the folder's new code to the entry. Returns false when there was code to add and it could not be
 * stored. Two threads may do this at the same time. */
static bool capture(watch *self)
{
    size_t count = code_count(buffer_text(&self->folder));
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

/* An application may open its cache anew for each build. Caches with the same folder and mode share one
 * watch. */
static bool are_alike(const clcache *a, const clcache *b)
{
    return a->mode == b->mode && strcmp(store_path(a->local), store_path(b->local)) == 0;
}

/* Captures for the watches of `cache`, or for the watch of `folder`, which then ends, or for all if both are
 * NULL. For a cache it captures even from unchanged folders, so that clcache_capture() retries code that
 * could not be stored. */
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
        if (cache || has_changed(each))
            all_stored &= capture(each);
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
        pause = (clock_read(CLOCK_THREAD_CPUTIME_ID) - start) * PAUSE_TO_WORK_RATIO;
        pause = pause < SHORTEST_PAUSE ? SHORTEST_PAUSE : pause > LONGEST_PAUSE ? LONGEST_PAUSE : pause;
    }
    return argument;
}

static void capture_at_exit(void)
{
    capture_all(NULL, NULL);
}

static void register_exit_handler(void)
{
    atexit(capture_at_exit);
}

static size_t count_launch_sizes(span binary)
{
    code_kernel_list kernels = {0};
    size_t count = 0;
    code_list(binary, &kernels, NULL);
    EACH (kernel, kernels)
        count += kernel->num_launch_sizes + kernel->has_size_independent_code;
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
    if (reader_finished(&in) && self.folder.size > 0 && clcache_open(&options, &self.cache) == 0 &&
        has_changed(&self))
        capture(&self);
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

void watch_begin(clcache *cache, digest key, const device_info *device, const entry *from, const char *folder)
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
    pthread_once(&once, register_exit_handler);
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
