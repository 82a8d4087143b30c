/* The library's OpenCL calls, for the layer and the worker. Neither links to a loader, which might not be the
 * application's. These private definitions of the clName() functions go through a table instead. */
#ifndef DRIVER_DIRECT_CALLS_H
#define DRIVER_DIRECT_CALLS_H

#include "driver/program.h"

#include <CL/cl_icd.h>

/* In the layer: the next layer, or the drivers. In the worker: its driver. */
extern cl_icd_dispatch below;

/* Above 0 while this thread is in one of those calls, which is then none of the application's. */
extern _Thread_local unsigned own_calls;

/* For a worker: makes those calls go to the driver that owns this platform. */
void direct_calls_to(cl_platform_id platform);

#endif
