/* One worker, as its caller sees it. Only one thread at a time uses it. */
#ifndef WORKER_PROCESS_H
#define WORKER_PROCESS_H

#include "worker/protocol.h"
#include "worker/spawn.h"

#include <stdatomic.h>

/* All zeros has not started. */
typedef struct {
    bool is_running;
    int socket;
    ino_t socket_inode; /* the host may close our descriptor, and reuse its number */
    pid_t supervisor;
    pid_t compiler;
} worker_process;

typedef struct {
    spawn_settings spawn;
    size_t seconds;
    const atomic_bool *is_cancelled;
} call_settings;

/* Starts the process if need be, and stops it after anything but an answer. */
call_status process_call(worker_process *self, const call_settings *settings, const target *device,
                         message_kind kind, span body, compiled *out);

/* Tells it to end. process_reap() then waits for that, for a moment at most. */
void process_dismiss(worker_process *self);
void process_reap(worker_process *self);

/* In a forked child, which must neither use the parent's worker nor keep it alive. */
void process_disown(worker_process *self);

#endif
