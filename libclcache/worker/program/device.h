/* Opens the one device that a worker compiles for. The worker loads the driver's library directly, with no
 * loader, so that it gets exactly the driver that the caller has. */
#ifndef WORKER_PROGRAM_DEVICE_H
#define WORKER_PROGRAM_DEVICE_H

#include "driver/device_info.h"

typedef struct {
    device_info device_info;
    cl_context context;
} worker_device;

/* Finds the device and creates a context for it. `library` and `wanted` are the worker's arguments, as
 * worker/protocol.h describes them. The driver is made to keep its files in `folder`. */
bool worker_device_open(worker_device *self, const char *library, const char *wanted, const char *folder,
                        reason *why);

#endif
