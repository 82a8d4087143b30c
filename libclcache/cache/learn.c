#include "cache/learn.h"

#include "base/clock.h"
#include "base/thread.h"
#include "cache/journal.h"
#include "cache/produce.h"
#include "cache/shared_lock.h"
#include "driver/code.h"
#include "driver/identify.h"
#include "worker/spawn.h"

#include <stdlib.h>
#include <unistd.h>

/* An application that exits waits this long for new launch sizes, and then this long for its workers to stop.
 */
#define GRACE (350 * MILLISECOND)
#define WIND_UP (80 * MILLISECOND)
#define STEP (4 * MILLISECOND)

/* A launch size that an earlier run left unfinished is tried again only by a run that lasts. */
#define RETRY_AFTER SECOND

typedef struct lesson {
    struct lesson *next;
    clcache *cache;
    digest key;
    target target;
    buffer launch_sizes;
    bool is_new;
    uint64_t not_before;
} lesson;

/* Under the lock. A forked child starts with none of it. */
static struct learning {
    pid_t process;
    pool *workers;
    lesson *queue;
    size_t num_new; /* lessons that are queued or under way */
    bool has_thread;
} state;

static void lesson_free(lesson *self)
{
    clcache_close(self->cache);
    target_free(&self->target);
    buffer_free(&self->launch_sizes);
    free(self);
}

static void mark_wanted(const lesson *self)
{
    held_entry found = {0};
    buffer launch_sizes = {0};
    if (cache_lookup(self->cache, self->key, &self->target, NULL, &found, NULL)) {
        span rest = buffer_span(&self->launch_sizes);
        for (launch_size each; launch_sizes_next(&rest, &each); launch_sizes_add(&launch_sizes, each))
            each.mark = LAUNCH_SIZE_WANTED;
        launch_sizes_merge(&launch_sizes, found.entry.launch_sizes);
        entry changed = found.entry;
        changed.launch_sizes = buffer_span(&launch_sizes);
        if (entry_update(&found, changed))
            cache_merge(self->cache, self->key, &found, NULL);
    }
    buffer_free(&launch_sizes);
    buffer_free(&found.value);
}

static void carry_out(const lesson *self, pool *workers)
{
    if (self->is_new)
        mark_wanted(self);
    product result;
    production order = {self->cache, &self->target, self->key,
                        .need.launch_sizes = buffer_span(&self->launch_sizes), .workers = workers};
    cache_produce(&order, &result);
    span rest = buffer_span(&self->launch_sizes);
    buffer line = {0};
    for (launch_size each; result.is_stored && launch_sizes_next(&rest, &each); buffer_truncate(&line, 0)) {
        launch_sizes_add(&line, each);
        if (entry_meets(&result.held.entry, (need){false, buffer_span(&line)}, NULL))
            journal_note_launch_size(EVENT_LEARNT, self->key, each);
    }
    buffer_free(&line);
    product_free(&result);
}

static lesson *take_due(void)
{
    lesson **link = &state.queue;
    while (*link && !(*link)->is_new && clock_now() < (*link)->not_before)
        link = &(*link)->next;
    lesson *taken = *link;
    if (taken)
        *link = taken->next;
    return taken;
}

static void *work(void *workers)
{
    shared_lock();
    while (state.queue) {
        lesson *next = take_due();
        bool is_new = next && next->is_new;
        shared_unlock();
        if (!next)
            thread_sleep(STEP);
        else
            carry_out(next, workers);
        if (next)
            lesson_free(next);
        shared_lock();
        state.num_new -= is_new;
    }
    state.has_thread = false;
    shared_unlock();
    return NULL;
}

static struct learning read_state(void)
{
    shared_lock();
    struct learning copy = state.process == getpid() ? state : (struct learning){0};
    shared_unlock();
    return copy;
}

static void finish_at_exit(void)
{
    for (uint64_t end = clock_now() + GRACE; read_state().num_new > 0 && clock_now() < end;)
        thread_sleep(STEP);
    if (!read_state().workers)
        return;
    pool_cancel(read_state().workers);
    shared_lock();
    lesson *left = state.queue;
    state.queue = NULL;
    shared_unlock();
    for (lesson *next; left; left = next) {
        next = left->next;
        if (left->is_new)
            mark_wanted(left);
        lesson_free(left);
    }
    for (uint64_t end = clock_now() + WIND_UP; read_state().has_thread && clock_now() < end;)
        thread_sleep(STEP);
}

static void guard_exit(void)
{
    atexit(finish_at_exit);
}

/* Takes over the lesson. Those of one entry join, so that they cost one write. */
static void enqueue(lesson *added)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pool *spare =
        read_state().workers ? NULL : pool_create((pool_settings){.is_guest = true, .is_background = true});
    pthread_once(&once, guard_exit);
    shared_lock();
    if (state.process != getpid() && spare) {
        state = (struct learning){getpid(), .workers = spare};
        spare = NULL;
    }
    lesson **link = &state.queue;
    while (*link && !(digest_equal((*link)->key, added->key) && (*link)->cache == added->cache &&
                      (*link)->is_new == added->is_new))
        link = &(*link)->next;
    if (*link) {
        buffer_add_span(&(*link)->launch_sizes, buffer_span(&added->launch_sizes));
    } else if (state.process == getpid() &&
               (state.has_thread || (state.has_thread = thread_start(work, state.workers)))) {
        state.num_new += added->is_new;
        *link = added;
        added = NULL;
    }
    shared_unlock();
    if (added)
        lesson_free(added);
    if (spare)
        pool_destroy(spare);
}

static bool has_room_for(const entry *loaded, span kernel)
{
    size_t count = 0;
    span rest = loaded->launch_sizes;
    for (launch_size each; launch_sizes_next(&rest, &each);)
        count += span_equal(each.kernel, kernel);
    return count < CODE_MAX_LAUNCH_SIZES;
}

void learn_launch(clcache *cache, digest key, cl_device_id device, const entry *loaded, launch_size launched)
{
    lesson *added = cache_writes(cache) ? malloc(sizeof *added) : NULL;
    if (!added)
        return;
    *added = (lesson){.cache = cache_retain(cache), .key = key, .not_before = clock_now() + RETRY_AFTER};
    buffer line = {0};
    buffer missing = {0};
    launch_sizes_add(&line, launched);
    if (!target_identify(device, &added->target) && entry_is_for(loaded, &added->target))
        need_add_launch_sizes(&added->target, buffer_span(&line), &added->launch_sizes);
    entry_list_missing(loaded, (need){false, buffer_span(&added->launch_sizes)}, &missing);
    span rest = buffer_span(&missing);
    launch_size lacking;
    bool is_wanted = launch_sizes_next(&rest, &lacking) && lacking.mark != LAUNCH_SIZE_FAILED &&
                     (lacking.mark == LAUNCH_SIZE_WANTED || has_room_for(loaded, launched.kernel));
    if (is_wanted) {
        added->is_new = lacking.mark != LAUNCH_SIZE_WANTED;
        lacking.mark = LAUNCH_SIZE_UNMARKED;
        journal_note_launch_size(EVENT_WANTED, key, lacking);
    }
    if (is_wanted && cache->uses_workers && worker_is_installed(NULL) && store_writable(cache->local, NULL))
        enqueue(added);
    else
        lesson_free(added);
    buffer_free(&line);
    buffer_free(&missing);
}
