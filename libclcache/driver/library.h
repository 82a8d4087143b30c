/* Direct access to the shared library that holds a device's driver. */
#ifndef DRIVER_LIBRARY_H
#define DRIVER_LIBRARY_H

#include "driver/device_info.h"

#include <CL/cl_icd.h>

/* How many entries of a driver's table of functions we rely on: those up to OpenCL 2.2. */
#define DRIVER_NUM_CALLS (offsetof(cl_icd_dispatch, clSetProgramSpecializationConstant) / sizeof(void *) + 1)

/* Finds a symbol in the driver's library or in one that it links to; returns NULL if there is none. A global
 * search would not do, because each driver in a process may have its own version of LLVM. */
void *driver_library_symbol(const device_info *device, const char *name);

#endif
