/* Finds the worker's program, and starts it. */
#ifndef WORKER_SPAWN_H
#define WORKER_SPAWN_H

#include "driver/target.h"

#include <sys/types.h>

typedef struct {
    char *const *environment;
    bool is_hidden;     /* no child of this process, so that the host's wait() and SIGCHLD never meet it */
    bool is_background; /* it yields the processor to everything else */
} spawn_settings;

/* Whether there is a program to start. */
bool worker_is_installed(reason *why);

/* Returns our end of its socket, or -1. *child is 0 for a hidden worker. */
int worker_spawn(const target *device, spawn_settings settings, pid_t *child, reason *why);

#endif
