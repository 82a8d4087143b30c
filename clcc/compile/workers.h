/* The tool's pool of worker processes: its command-line options, and how a signal such as Ctrl-C cancels
 * it. */
#ifndef CLCC_COMPILE_WORKERS_H
#define CLCC_COMPILE_WORKERS_H

#include "cli/command.h"
#include "worker/pool.h"

typedef struct {
    long jobs;    /* 0: one for each core */
    long timeout; /* 0: the default */
} worker_options;

// clang-format off
#define WORKER_OPTIONS(self)                                                                            \
    {"jobs", 'j', "N", "compile in N processes (default: one for each core)",                           \
     .number = &(self)->jobs},                                                                          \
    {"timeout", 0, "SECONDS", "give up compiling one program or kernel after this long (default: 600)", \
     .number = &(self)->timeout}
// clang-format on

/* Until workers_close(), SIGINT, SIGTERM, SIGHUP and SIGPIPE cancel the pool. Only one pool may be open at a
 * time. */
pool *workers_open(worker_options options);
void workers_close(pool *workers);

/* Returns the signal that cancelled the pool, or 0. */
int workers_interruption(void);

#endif
