/* Starts one worker, exchanges messages with it, and stops it. Only one thread at a time may use a worker.
 *
 * A worker is two processes: the compiler, which loads the driver, and its parent, the supervisor. */
#ifndef WORKER_PROCESS_H
#define WORKER_PROCESS_H

#include "worker/protocol.h"
#include "worker/spawn.h"

#include <stdatomic.h>

/* A worker that is all zeros has not been started. */
typedef struct {
    bool is_running;
    int socket;
    ino_t socket_inode; /* the application may close our descriptor and reuse its number */
    pid_t supervisor;
    pid_t compiler;
} worker_process;

typedef struct {
    spawn_settings spawn;
    size_t seconds;
    const atomic_bool *is_cancelled;
} call_settings;

/* Sends a job and waits for the result, as pool_call() describes. Starts the worker if it is not running, and
 * stops it unless the status is CALL_ANSWERED. */
call_status process_call(worker_process *self, const call_settings *settings, const device_info *device,
                         message_kind kind, span body, compiled *out);

/* The first tells the worker to end. The second waits briefly for that, and kills the compiler if it has not
 * ended. They are separate so that several workers can end at the same time. */
void process_dismiss(worker_process *self);
void process_reap(worker_process *self);

/* Forgets the worker without stopping it. This is for a forked child, which must neither use its parent's
 * worker nor keep it alive. */
void process_disown(worker_process *self);

#endif
