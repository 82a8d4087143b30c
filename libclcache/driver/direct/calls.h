/* Defines the OpenCL functions that the library calls, for the layer and the worker. Neither of them links to
 * a loader, since that might not be the application's loader. These private definitions of the clName()
 * functions call through the table `below` instead. */
#ifndef DRIVER_DIRECT_CALLS_H
#define DRIVER_DIRECT_CALLS_H

#include "driver/program.h"

#include <CL/cl_icd.h>

/* In the layer, this leads to the next layer or to the drivers. In a worker, it leads to the one driver. */
extern cl_icd_dispatch below;

/* This is above 0 while the thread is inside one of those functions, so that the layer can tell our calls
 * from the application's. */
extern _Thread_local unsigned own_calls;

/* For a worker: makes those calls go to the driver that owns this platform. */
void direct_calls_to(cl_platform_id platform);

#endif
