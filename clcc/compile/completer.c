#include "compile/completer.h"

#include "cache/produce.h"
#include "cli/terminal.h"
#include "plan/device_list.h"
#include "storage/capacity.h"

#include <pthread.h>
#include <stdio.h>

typedef struct {
    digest key;
    const device_info *device_info;
    buffer skipped; /* the launch sizes of the kernels that skip_kernels left out */
} task;

typedef struct {
    completer *settings;
    clcache *cache;
    pool *workers;
    device_list devices;
    bool has_loaded_devices;
    LIST(task) tasks;
    digest_list chosen;   /* completing makes entries larger, which can evict any of these */
    pthread_mutex_t lock; /* guards the counts and the output */
    size_t done;
} completion_state;

/* Returns the present device that an entry is for, or NULL. The drivers are loaded at the first call, so a
 * cache of complete entries loads none. */
static const device_info *device_for(completion_state *self, const entry *stored)
{
    if (!self->has_loaded_devices)
        device_list_find(&self->devices);
    self->has_loaded_devices = true;
    EACH (each, self->devices)
        if (entry_is_for(stored, &each->device_info))
            return &each->device_info;
    return NULL;
}

static bool list_item(void *user, const store_item *item)
{
    completion_state *self = user;
    completer *settings = self->settings;
    entry stored;
    if (!entry_read(item->value, &stored) ||
        (settings->is_chosen && !settings->is_chosen(settings->user, &stored)))
        return true;
    APPEND(self->chosen, item->key);
    task added = {.key = item->key};
    span rest = stored.launch_sizes;
    bool wants_faster = false;
    for (launch_size each; launch_sizes_next(&rest, &each);) {
        wants_faster |= each.size[0] && (each.mark == LAUNCH_SIZE_WANTED);
        if (each.mark == LAUNCH_SIZE_SKIPPED)
            launch_sizes_add(&added.skipped, each);
    }
    bool is_complete = entry_meets(&stored, (need){true, buffer_span(&added.skipped)}, NULL);
    if (!is_complete || wants_faster)
        added.device_info = device_for(self, &stored);
    settings->not_tried += !is_complete && !added.device_info;
    if (added.device_info)
        must(APPEND(self->tasks, added));
    else
        buffer_free(&added.skipped);
    return true;
}

static void report(completion_state *self, const production *order, const product *made)
{
    const entry *stored = &made->held.entry;
    reason why = made->made.error ? made->made.note : made->fault;
    bool is_done = !made->made.error && made->is_stored && entry_meets(stored, order->need, &why);
    digest_hex key = digest_to_hex(order->key);
    progress_clear();
    if (made->made.error && !workers_interruption())
        print_notice("cannot complete the entry %.12s: %s", key.text, why.text);
    else if (!is_done && !workers_interruption())
        print_notice("the entry %.12s, of %.*s, is %s%s%s%s", key.text, SPAN_ARGS(stored->name),
                     made->is_stored ? "" : "not stored: ", why.text, made->made.note.text[0] ? "; " : "",
                     made->made.note.text);
    else if (is_done && !self->settings->quiet)
        printf("completed  %.12s  %.*s  on %.*s\n", key.text, SPAN_ARGS(stored->name),
               SPAN_ARGS(stored->device));
    self->settings->completed += is_done;
    self->settings->failed += !is_done;
    progress_show(++self->done, self->tasks.count, "completing");
}

static void do_task(void *user, size_t index)
{
    completion_state *self = user;
    const task *subject = self->tasks.items + index;
    if (workers_interruption())
        return;
    production order = {self->cache, subject->device_info, subject->key,
                        .need = {true, buffer_span(&subject->skipped)}, .workers = self->workers};
    product made;
    cache_produce(&order, &made);
    pthread_mutex_lock(&self->lock);
    report(self, &order, &made);
    pthread_mutex_unlock(&self->lock);
    product_free(&made);
}

int completer_run(completer *self, clcache *cache)
{
    completion_state state = {self, cache, .lock = PTHREAD_MUTEX_INITIALIZER};
    reason why;
    int status = EXIT_DONE;
    bool was_read = store_each(cache->local, list_item, &state, &why);
    bool can_store = was_read && (state.tasks.count == 0 || store_writable(cache->local, &why));
    if (!was_read || (!can_store && !self->may_skip))
        status = complain(EXIT_UNAVAILABLE, "%s", why.text);
    self->not_tried += can_store ? 0 : state.tasks.count;
    if (can_store && state.tasks.count > 0) {
        state.workers = workers_open(self->workers);
        progress_show(0, state.tasks.count, "completing");
        pool_each(state.workers, state.tasks.count, do_task, &state);
        workers_close(state.workers);
        progress_clear();
        status = capacity_check(cache, &state.chosen, "to be completed");
    }
    EACH (each, state.tasks)
        buffer_free(&each->skipped);
    LIST_FREE(state.tasks);
    LIST_FREE(state.chosen);
    device_list_free(&state.devices);
    return workers_interruption()
               ? complain(128 + workers_interruption(), "interrupted; what was compiled is kept")
               : status;
}
