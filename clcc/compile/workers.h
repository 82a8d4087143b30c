/* The tool's pool of workers: its options, and what Ctrl-C does to it. */
#ifndef CLCC_COMPILE_WORKERS_H
#define CLCC_COMPILE_WORKERS_H

#include "cli/command.h"
#include "worker/pool.h"

typedef struct {
    long jobs;    /* 0: one for each core */
    long timeout; /* 0: the default */
} worker_options;

// clang-format off
#define WORKER_OPTIONS(self)                                                                       \
    {"jobs", 'j', "N", "compile in N processes (default: the cores)", .number = &(self)->jobs},    \
    {"timeout", 0, "SECONDS", "give up on one program or kernel after this long (default: 600)",   \
     .number = &(self)->timeout}
// clang-format on

/* Until workers_close(), SIGINT, SIGTERM, SIGHUP and SIGPIPE cancel the pool. There is one at a time. */
pool *workers_open(worker_options options);
void workers_close(pool *workers);

/* The signal that cancelled it, or 0. */
int workers_interruption(void);

#endif
