/* Opens one device with a context and a queue, for the commands that launch kernels. */
#ifndef CLCC_MATMUL_ONE_DEVICE_H
#define CLCC_MATMUL_ONE_DEVICE_H

#include "plan/device_list.h"

typedef struct {
    device_list matches;
    const device *chosen;
    cl_context context;
    cl_command_queue queue;
} one_device;

#define ONE_DEVICE_OPTION(where)                                                                           \
    {                                                                                                      \
        "device", 'd', "WHICH",                                                                            \
            "gpu, cpu, an index or part of a name (default: the first GPU, else the CPU)", .text = (where) \
    }

/* Of the devices that `which` matches, takes the first GPU, or else the first CPU. Returns an exit status,
 * and has printed the cause of a failure. Call one_device_close() even after a failure. */
int one_device_open(one_device *self, const char *which);
void one_device_close(one_device *self);

#endif
