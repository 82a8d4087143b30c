/* The parts of a device's identity that OpenCL has no query for. Each appends one fact. */
#ifndef DRIVER_HOST_H
#define DRIVER_HOST_H

#include "base/buffer.h"
#include "clcache.h"

/* Tells apart two builds of a driver that report the same version. */
void host_add_driver_build(cl_device_id device, buffer *facts);
void host_add_cpu_features(buffer *facts);

#endif
