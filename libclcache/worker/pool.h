/* Worker processes. A driver that crashes or hangs takes one job with it, and not the caller. A worker starts
 * when it is first needed, and ends by itself when it has been idle for a few seconds. Threads may share a
 * pool. */
#ifndef WORKER_POOL_H
#define WORKER_POOL_H

#include "worker/protocol.h"

enum { POOL_DEFAULT_SECONDS = 600 };

/* How `clcc run` gives its options to the guest pools of an application. */
#define POOL_SIZE_VARIABLE "CLCACHE_WORKER_JOBS"
#define POOL_SECONDS_VARIABLE "CLCACHE_WORKER_TIMEOUT"

typedef struct {
    size_t size;    /* the most jobs at a time; 0 for one on each core */
    size_t seconds; /* for one job; 0 for the default */

    /* For a pool in someone else's process. Its workers are no children of that process, and one that stops
     * using the processor is given up within seconds. */
    bool is_guest;

    /* Its workers yield the processor, and get the environment as it was when the pool was created. */
    bool is_background;
} pool_settings;

typedef struct pool pool;

/* NULL for lack of memory. */
pool *pool_create(pool_settings settings);

/* Stops the workers and waits for them to be gone. No call may be under way. */
void pool_destroy(pool *self);

/* The pool of the library and the layer, which is stopped when the process exits. NULL when no worker is
 * installed. A forked child gets its own. */
pool *pool_for_application(void);

size_t pool_seconds(const pool *self);

/* Cuts short the calls under way, and fails all later ones. A signal handler may call this. */
void pool_cancel(pool *self);
bool pool_is_cancelled(const pool *self);

/* Waits for a worker, and then for its result. Unless that came, `out` has an error, a note that names the
 * cause, and as its log what the worker printed. */
call_status pool_call(pool *self, const target *device, message_kind kind, const buffer *body, compiled *out);

/* Calls `task` with each index below `count`, in order and on as many threads as keep the workers busy. A
 * task may itself call this. */
void pool_each(pool *self, size_t count, void (*task)(void *user, size_t index), void *user);

#endif
