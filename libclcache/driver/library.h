/* The shared object that a device's driver is in. */
#ifndef DRIVER_LIBRARY_H
#define DRIVER_LIBRARY_H

#include "driver/target.h"

#include <CL/cl_icd.h>

/* The functions of a driver's table that we rely on: those of OpenCL 2.2. */
#define DRIVER_NUM_CALLS (offsetof(cl_icd_dispatch, clSetProgramSpecializationConstant) / sizeof(void *) + 1)

/* A symbol of the library or of one that it links to. A process may hold a different LLVM for each driver. */
void *driver_library_symbol(const target *device, const char *name);

#endif
