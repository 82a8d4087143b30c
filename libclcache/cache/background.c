#include "cache/background.h"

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

/* At exit, an application waits this long for its new tasks. It then cancels the workers, and waits for them
 * to stop. */
#define WAIT_FOR_NEW_TASKS (350 * MILLISECOND)
#define WAIT_FOR_CANCEL (80 * MILLISECOND)
#define POLL_INTERVAL (4 * MILLISECOND)

/* A launch size that an earlier run left marked as wanted is slow to compile. It is tried again only after
 * this delay, so that short runs do not pay for it each time. */
#define RETRY_AFTER SECOND

/* The launch sizes to compile for one entry. */
typedef struct task {
    struct task *next;
    clcache *cache;
    digest key;
    device_info device_info;
    buffer launch_sizes;
    bool is_new;         /* the entry does not have them marked as wanted yet */
    uint64_t not_before; /* when a task that is not new may start */
} task;

/* This is guarded by the shared lock. A forked child sees another `process` in it, and starts afresh. */
static struct background {
    pid_t process;
    pool *workers;
    task *queue;
    size_t num_new; /* the new tasks that are queued or under way */
    bool has_thread;
} state;

static void task_free(task *self)
{
    clcache_close(self->cache);
    device_info_free(&self->device_info);
    buffer_free(&self->launch_sizes);
    free(self);
}

/* Marks the launch sizes in the stored entry, so that they are not forgotten if the process ends first. */
static void mark_wanted(const task *self)
{
    held_entry found = {0};
    buffer launch_sizes = {0};
    if (cache_lookup(self->cache, self->key, &self->device_info, NULL, &found, NULL)) {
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

/* Tells the journal of each of the task's launch sizes that the entry has code for. */
static void note_compiled(const task *self, const entry *stored)
{
    buffer missing = {0};
    table index = {0};
    span rest = buffer_span(&self->launch_sizes);
    entry_list_missing(stored, (need){false, rest}, &missing);
    launch_sizes_index(buffer_span(&missing), &index);
    for (launch_size each; launch_sizes_next(&rest, &each);)
        if (!launch_sizes_find(&index, &each))
            journal_note_launch_size(EVENT_SPECIALIZED, self->key, each);
    table_free(&index);
    buffer_free(&missing);
}

static void carry_out(const task *self, pool *workers)
{
    if (self->is_new)
        mark_wanted(self);
    product result;
    production order = {self->cache, &self->device_info, self->key,
                        .need.launch_sizes = buffer_span(&self->launch_sizes), .workers = workers};
    cache_produce(&order, &result);
    if (result.is_stored)
        note_compiled(self, &result.held.entry);
    product_free(&result);
}

static task *take_due(void)
{
    task **link = &state.queue;
    while (*link && !(*link)->is_new && clock_now() < (*link)->not_before)
        link = &(*link)->next;
    task *taken = *link;
    if (taken)
        *link = taken->next;
    return taken;
}

static void *work(void *workers)
{
    shared_lock();
    while (state.queue) {
        task *next = take_due();
        bool is_new = next && next->is_new;
        shared_unlock();
        if (next) {
            carry_out(next, workers);
            task_free(next);
        } else {
            thread_sleep(POLL_INTERVAL);
        }
        shared_lock();
        state.num_new -= is_new;
    }
    state.has_thread = false;
    shared_unlock();
    return NULL;
}

static struct background read_state(void)
{
    shared_lock();
    struct background copy = state.process == getpid() ? state : (struct background){0};
    shared_unlock();
    return copy;
}

static void finish_at_exit(void)
{
    for (uint64_t end = clock_now() + WAIT_FOR_NEW_TASKS; read_state().num_new > 0 && clock_now() < end;)
        thread_sleep(POLL_INTERVAL);
    if (!read_state().workers)
        return;
    pool_cancel(read_state().workers);
    shared_lock();
    task *left = state.queue;
    state.queue = NULL;
    shared_unlock();
    for (task *next; left; left = next) {
        next = left->next;
        if (left->is_new)
            mark_wanted(left);
        task_free(left);
    }
    for (uint64_t end = clock_now() + WAIT_FOR_CANCEL; read_state().has_thread && clock_now() < end;)
        thread_sleep(POLL_INTERVAL);
}

static void register_exit_handler(void)
{
    atexit(finish_at_exit);
}

/* Takes ownership of the task. Queued tasks for one entry are joined, so that they cost one write. */
static void enqueue(task *added)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pool *spare = read_state().workers
                      ? NULL
                      : pool_create((pool_settings){.is_in_application = true, .is_background = true});
    pthread_once(&once, register_exit_handler);
    shared_lock();
    if (state.process != getpid() && spare) {
        state = (struct background){getpid(), .workers = spare};
        spare = NULL;
    }
    task **link = &state.queue;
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
        task_free(added);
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

void background_specialize(clcache *cache, digest key, cl_device_id device, const entry *loaded,
                           launch_size launched)
{
    task *added = cache_writes(cache) ? malloc(sizeof *added) : NULL;
    if (!added)
        return;
    *added = (task){.cache = cache_retain(cache), .key = key, .not_before = clock_now() + RETRY_AFTER};
    buffer line = {0};
    buffer missing = {0};
    launch_sizes_add(&line, launched);
    if (!device_identify(device, &added->device_info) && entry_is_for(loaded, &added->device_info))
        need_add_launch_sizes(&added->device_info, buffer_span(&line), &added->launch_sizes);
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
        task_free(added);
    buffer_free(&line);
    buffer_free(&missing);
}
