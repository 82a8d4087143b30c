/* Worker processes. A driver that crashes or hangs takes one job with it, and not the run. */
#ifndef CLCC_COMPILE_POOL_H
#define CLCC_COMPILE_POOL_H

#include "compile/job.h"

typedef struct {
    long size;    /* the most workers; each starts when it is first needed */
    long timeout; /* seconds for one job */
    void (*answered)(void *user, void *ticket, const answer *given, uint64_t nanoseconds);
    void *user;

    buffer workers;
    buffer folder;
    size_t started;
} pool;

/* Hands a job to a worker, first waiting for one to be free. `answered` gets the ticket exactly once. */
void pool_submit(pool *self, span message, void *ticket);

/* Waits for the last jobs and stops the workers. */
void pool_finish(pool *self);

/* The SIGINT, SIGTERM or SIGHUP that arrived while there were workers, or 0. From then on no job is waited
 * for, and `answered` gets NULL for those cut short. */
int pool_interruption(void);

#endif
