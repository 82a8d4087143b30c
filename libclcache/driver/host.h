/* What the host process can tell about a driver, and OpenCL has no query for: which build of the driver and
 * of its compilers is loaded, and which features the CPU has. A build is named by its ELF build id. */
#ifndef DRIVER_HOST_H
#define DRIVER_HOST_H

#include "base/buffer.h"
#include "clcache.h"

#include <stdint.h>

/* A shared library in this process. */
typedef struct {
    const char *path; /* owned by the dynamic linker; NULL when the library is unknown */
    size_t number;    /* how many libraries were loaded before it */
} host_library;

/* Returns the driver's table of functions. Under cl_khr_icd, every handle starts with a pointer to it. */
const void *host_driver_functions(cl_device_id device);

/* Finds the library that holds the device's driver, and appends its build to `build`. */
host_library host_find_driver(cl_device_id device, buffer *build);

/* Appends a property for each compiler library that the driver links to, directly or through another compiler
 * library, and for each loaded library that the list `also` names. The label is the library's name, and the
 * value is its build. */
void host_add_compilers(host_library driver, const char *const *also, buffer *properties);

/* Appends the property "CPU features". */
void host_add_cpu_features(buffer *properties);

/* Appends the identity that release 1.0.0 computed for the same device, or nothing if the two are equal. They
 * differ on 64-bit Arm, where that release keyed the raw capability words. */
void host_add_former_identity(span identity, buffer *former);

size_t host_count_libraries(void);

/* Returns when this process began, in nanoseconds since the epoch and rounded down. If Linux does not tell,
 * returns the present time. */
uint64_t host_process_start(void);

#endif
