/* The parts of a device's identity that OpenCL has no query for. */
#ifndef DRIVER_HOST_H
#define DRIVER_HOST_H

#include "base/buffer.h"
#include "clcache.h"

#include <stdint.h>

/* A shared library in this process. */
typedef struct {
    const char *path; /* the dynamic linker's, which lasts as long as the library; NULL when it is unknown */
    size_t number;    /* how many were loaded before it */
} host_library;

/* cl_khr_icd: every handle starts with a pointer to its driver's table of functions. */
const void *host_driver_functions(cl_device_id device);

/* Finds the device's driver, and appends to `build` what tells apart two builds of one version. */
host_library host_find_driver(cl_device_id device, buffer *build);

/* Appends a property, of its name and its build, for each compiler library that a driver links to, directly
 * or through another, and for each loaded library whose name starts with an item of `also`. */
void host_add_compilers(host_library driver, const char *const *also, buffer *properties);

/* Appends one property. */
void host_add_cpu_features(buffer *properties);

/* Appends the identity as release 1.0.0 had it, or nothing where that is the same. */
void host_add_former_identity(span identity, buffer *former);

size_t host_count_libraries(void);

/* When this process began, in nanoseconds since the epoch, rounded down. The present if that is unknown. */
uint64_t host_process_start(void);

#endif
