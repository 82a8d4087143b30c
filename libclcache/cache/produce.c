#include "cache/produce.h"

#include "cache/complete.h"
#include "cache/failure.h"
#include "driver/identify.h"

/* How long a worker's failure is remembered, in seconds. One that the machine caused is likely to pass sooner
 * than one that a program caused. */
enum { DEVICE_FAILURE_LASTS = 3600, PROGRAM_FAILURE_LASTS = 24 * 3600 };

typedef enum {
    WORKER_ANSWERED,
    WORKER_ABSENT,
    WORKER_FAILED /* on this program, which could crash or stall this process too */
} worker_outcome;

/* If the caller can compile without a worker, a failure is remembered, and no worker is asked while it
 * lasts. */
static worker_outcome ask_worker(const production *self, message_kind kind, const buffer *body,
                                 compiled *made, reason *why_no_worker)
{
    const clcache *cache = self->cache;
    bool recalls = self->context && !self->replaces;
    if (!self->workers || (recalls && failure_recall(cache, self->device_info->digest, why_no_worker)))
        return WORKER_ABSENT;
    if (recalls && failure_recall(cache, self->key, why_no_worker))
        return WORKER_FAILED;
    call_status status = pool_call(self->workers, self->device_info, kind, body, made);
    if (status == CALL_ANSWERED) {
        if (!self->has_no_key)
            cache_save_start(self->cache, self->device_info, buffer_span(&made->start));
        return WORKER_ANSWERED;
    }
    *why_no_worker = made->note;
    if (self->context && status == CALL_NO_WORKER)
        failure_remember(cache, self->device_info->digest, DEVICE_FAILURE_LASTS, why_no_worker->text);
    else if (self->context && status != CALL_KILLED)
        failure_remember(cache, self->key, PROGRAM_FAILURE_LASTS, why_no_worker->text);
    return status == CALL_NO_WORKER ? WORKER_ABSENT : WORKER_FAILED;
}

recipe recipe_fit(const recipe *from, const device_info *device)
{
    recipe fitted = *from;
    const char *why = entry_why_no_snapshot(from, device);
    if (why)
        recipe_doubt(&fitted, RECIPE_OPAQUE, "%s", why);
    return fitted;
}

/* Compiles in this process. The binary is asked for only where that is safe: the query is the likely cause if
 * a worker failed on this program. */
static void compile_here(const production *self, worker_outcome before, product *out)
{
    const driver *owner = self->device_info->driver;
    compiled *made = &out->made;
    compiled_free(made);
    out->program = compiled_make(made, self->context, self->device_info, self->recipe, self->objects);
    if (!out->program || made->uncertain.text[0] ||
        !device_identity_holds(self->device_info->id, self->device_info->digest, &out->fault))
        return;
    bool is_object = self->recipe->kind == RECIPE_COMPILE;
    if (!is_object && (before != WORKER_ABSENT || !program_is_safe_to_query(out->program, owner)))
        reason_set(&out->fault, "asking for its binary could stall or abort the application");
    else if (!compiled_query(made, self->context, self->device_info, self->recipe, out->program))
        out->fault = made->note;
}

static void compile_source(const production *self, product *out)
{
    compiled *made = &out->made;
    buffer body = {0};
    /* Without a snapshot the driver searches for headers itself, and must do that in the application's own
     * process to find the same files. So only the tool, which has no context, sends a worker the original
     * source. */
    recipe fitted = recipe_fit(self->recipe, self->device_info);
    if (self->workers)
        put_recipe_job(&body, &fitted, !self->context);
    worker_outcome outcome = ask_worker(self, MESSAGE_COMPILE, &body, made, &out->why_no_worker);
    buffer_free(&body);
    /* A build that failed in a worker is repeated here, so that a fault of the worker can never fail a
     * build. */
    if (self->context && (outcome != WORKER_ANSWERED || made->error || made->uncertain.text[0]))
        compile_here(self, outcome, out);
    out->was_compiled = true;
    if (!made->error && made->binary.size > 0 &&
        !(out->has_gained = entry_create(&out->held, self->recipe, self->device_info, made)))
        reason_set(&out->fault, "out of memory");
    buffer_free(&made->binary);
    buffer_free(&made->fallback);
}

/* Whether the entry is partial on a driver that turns a whole binary into machine code in one step, as
 * NVIDIA's does. */
static bool is_completed_at_once(const entry *self, const device_info *device)
{
    return self->state == BINARY_PARTIAL && device->driver->complete && !device->driver->compile_kernel;
}

static bool complete_at_once(const production *self, product *out)
{
    entry changed = out->held.entry;
    compiled made = {0};
    buffer body = {0};
    put_binary_job(&body, (binary_job){changed.options, changed.binary, span_of("")});
    bool done = ask_worker(self, MESSAGE_COMPLETE, &body, &made, &out->why_no_worker) == WORKER_ANSWERED &&
                !made.error;
    changed.state = made.state;
    changed.binary = buffer_span(&made.binary);
    changed.fallback = buffer_span(&made.fallback);
    changed.note = span_of(made.note.text);
    done = done && entry_update(&out->held, changed);
    out->made.note = made.note;
    compiled_free(&made);
    buffer_free(&body);
    return done;
}

bool entry_can_gain(const entry *self, const device_info *device, need wanted, size_t seconds)
{
    return is_completed_at_once(self, device) ||
           (device->driver->compile_kernel && complete_has_work(self, wanted, seconds));
}

static bool add_code(const production *self, product *out)
{
    if (!self->workers || out->held.value.size == 0 || out->program)
        return false;
    if (is_completed_at_once(&out->held.entry, self->device_info))
        return complete_at_once(self, out);
    return self->device_info->driver->compile_kernel &&
           complete_entry(&out->held, self->workers, self->device_info, self->need, &out->made.note);
}

/* Copies the launch sizes of the entry that is being replaced, marked as wanted, so that they are compiled
 * again. */
static void inherit_launch_sizes(const production *self, held_entry *fresh)
{
    held_entry old = {0};
    buffer launch_sizes = {0};
    if (self->device_info->driver->compile_kernel &&
        cache_lookup(self->cache, self->key, NULL, NULL, &old, NULL))
        for (launch_size each; launch_sizes_next(&old.entry.launch_sizes, &each);) {
            each.mark = LAUNCH_SIZE_WANTED;
            each.seconds = 0;
            if (each.size[0])
                launch_sizes_add(&launch_sizes, each);
        }
    entry changed = fresh->entry;
    changed.launch_sizes = buffer_span(&launch_sizes);
    if (launch_sizes.size > 0)
        entry_update(fresh, changed);
    buffer_free(&launch_sizes);
    buffer_free(&old.value);
}

void cache_produce(const production *order, product *out)
{
    const clcache *cache = order->cache;
    *out = (product){0};
    store_claim claim = order->has_no_key ? (store_claim){0} : store_claim_key(cache->local, order->key);
    bool has_refusals = order->refused && order->refused->count > 0;
    out->is_stored = !order->has_no_key && !order->replaces &&
                     cache_lookup(cache, order->key, order->device_info, has_refusals ? order->refused : NULL,
                                  &out->held, NULL);
    if (!out->is_stored && order->recipe)
        compile_source(order, out);
    else if (!out->is_stored)
        out->made.error = fail(&out->made.note, CLCACHE_NOT_CACHED, "it is no longer in the cache");
    if (order->replaces && out->has_gained)
        inherit_launch_sizes(order, &out->held);
    out->has_gained |= add_code(order, out);

    if (out->has_gained && !order->has_no_key && !out->made.uncertain.text[0])
        out->is_stored = order->replaces || has_refusals
                             ? store_put(cache->local, order->key, buffer_span(&out->held.value),
                                         STORE_EVICTABLE, &out->fault)
                             : cache_merge(cache, order->key, &out->held, &out->fault);
    store_release(claim);
}

void product_free(product *self)
{
    buffer_free(&self->held.value);
    compiled_free(&self->made);
}
