/* A small OpenCL driver of our own over NVIDIA's compiler libraries, so that a worker compiles with them as
 * it does with any driver. It has one device, and only the calls that compiling takes. */
#ifndef DRIVER_NVIDIA_PLATFORM_H
#define DRIVER_NVIDIA_PLATFORM_H

#include "driver/driver.h"

/* NULL when the libraries are missing, or do not know this GPU. Not for several threads. */
cl_platform_id nvidia_platform_open(unsigned capability, reason *why);

/* As a driver's finish(), for a program of this platform: its cubin, with the PTX to fall back on. */
completion_result nvidia_platform_complete(completion_job *job);

#endif
