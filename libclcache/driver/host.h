/* The parts of a device's identity that OpenCL has no query for. */
#ifndef DRIVER_HOST_H
#define DRIVER_HOST_H

#include "base/buffer.h"
#include "clcache.h"

/* cl_khr_icd: every handle starts with a pointer to its driver's table of functions. */
const void *host_driver_functions(cl_device_id device);

/* Each appends one fact. The first tells apart two builds of a driver that report the same version. */
void host_add_driver_build(cl_device_id device, buffer *facts);
void host_add_cpu_features(buffer *facts);

#endif
