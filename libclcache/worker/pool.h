/* A pool of workers, which are processes that compile for the caller. If a driver crashes or hangs in a
 * worker, only that job fails. A worker starts when it is first needed, and ends by itself when it has been
 * idle for a few seconds. Threads may share a pool. */
#ifndef WORKER_POOL_H
#define WORKER_POOL_H

#include "worker/protocol.h"

enum { POOL_DEFAULT_SECONDS = 600 };

/* `clcc run` passes its options to the pools in an application through these variables. */
#define POOL_SIZE_VARIABLE "CLCACHE_WORKER_JOBS"
#define POOL_SECONDS_VARIABLE "CLCACHE_WORKER_TIMEOUT"

typedef struct {
    size_t size;    /* the most jobs at a time; 0 for one on each core */
    size_t seconds; /* the time limit for one job; 0 for the default */

    /* This is set when the pool is in an application and not in the tool. Its workers are then not children
     * of the process, and a worker that stops using the processor is given up within seconds. */
    bool is_in_application;

    /* The workers run at the lowest priority, and get the environment as it was when the pool was created. */
    bool is_background;
} pool_settings;

typedef struct pool pool;

/* Returns NULL if memory ran out. */
pool *pool_create(pool_settings settings);

/* Stops the workers and waits for them to be gone. No call may be under way. */
void pool_destroy(pool *self);

/* Returns the pool that the library and the layer share, or NULL if the worker's program is not installed.
 * The pool is stopped when the process exits, and a forked child gets a new one. */
pool *pool_for_application(void);

size_t pool_seconds(const pool *self);

/* Cuts short the calls under way, and fails all later ones. A signal handler may call this. */
void pool_cancel(pool *self);
bool pool_is_cancelled(const pool *self);

/* Waits until a worker is free, sends it a job, and waits for the result. For any status but CALL_ANSWERED,
 * `out` has an error, a note that names the cause, and as its log whatever the worker printed. */
call_status pool_call(pool *self, const device_info *device, message_kind kind, const buffer *body,
                      compiled *out);

/* Calls `task` with each index below `count`, in order and on as many threads as keep the workers busy. A
 * task may itself call this. */
void pool_each(pool *self, size_t count, void (*task)(void *user, size_t index), void *user);

#endif
