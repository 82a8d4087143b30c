/* A small OpenCL driver of our own, built on NVIDIA's compiler libraries, so that a worker can compile with
 * them just as it does with any other driver. It has one device, and only the calls that compiling needs. */
#ifndef DRIVER_NVIDIA_PLATFORM_H
#define DRIVER_NVIDIA_PLATFORM_H

#include "driver/driver.h"

/* Returns NULL if the libraries are missing or do not know this GPU. Only one thread may use the platform. */
cl_platform_id nvidia_platform_open(unsigned capability, reason *why);

/* Completes a program of this platform: the binary becomes its cubin, and the PTX becomes the fallback. */
completion_result nvidia_platform_complete(completion_job *job);

#endif
