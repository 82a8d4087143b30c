/* Finds the worker's program, and starts it. */
#ifndef WORKER_SPAWN_H
#define WORKER_SPAWN_H

#include "driver/device_info.h"

#include <sys/types.h>

typedef struct {
    char *const *environment;
    /* The worker is not made a child of this process, so that the application's wait() and SIGCHLD handler
     * never see it. */
    bool is_hidden;
    bool is_background; /* it runs at the lowest priority */
} spawn_settings;

/* Whether the worker's program can be found. `why` may be NULL. */
bool worker_is_installed(reason *why);

/* Starts a worker, and returns our end of its socket, or -1. *child gets its process id, or 0 if it is
 * hidden. */
int worker_spawn(const device_info *device, spawn_settings settings, pid_t *child, reason *why);

#endif
