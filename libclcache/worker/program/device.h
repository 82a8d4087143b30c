/* The one device of a worker. No loader is involved, so the driver is the very one that the caller has. */
#ifndef WORKER_PROGRAM_DEVICE_H
#define WORKER_PROGRAM_DEVICE_H

#include "driver/target.h"

typedef struct {
    target target;
    cl_context context;
} worker_device;

/* Finds the device whose identity has this digest, in hex. */
bool worker_device_open(worker_device *self, const char *library, const char *wanted, const char *folder,
                        reason *why);

#endif
