/* The path from a recipe to a program: look up, load, or compile and store. */
#ifndef CACHE_BUILD_H
#define CACHE_BUILD_H

#include "cache/cache.h"

/* One device's part. */
typedef struct {
    target target;
    digest key;
    clcache_outcome outcome;
    reason why;
    buffer log;      /* with real names */
    held_entry held; /* what was loaded or stored */
    span binary;     /* the one of `held` to load; empty while there is none */
    buffer refused;  /* of digest: binaries that the driver did not take */
} lookup;

typedef struct {
    cl_context context;
    buffer ids;         /* of cl_device_id */
    buffer lookups;     /* of lookup, in the same order */
    cl_program program; /* the caller's to release */

    /* For the layer, which sets them after build_begin(). */
    bool stands_in;            /* a bypass is left to the application's own call, and no object is loaded */
    bool defers_storing;       /* workers store what was compiled, once the application has ended */
    const cl_program *objects; /* as in a compilation */
} build;

/* Identifies the devices: those given, or all of the context's. End the build after an error too. */
int build_begin(build *self, cl_context context, cl_uint num_devices, const cl_device_id *devices,
                reason *why);

device_set build_devices(const build *self);

/* Sets `program` and each lookup's outcome, and writes the log. */
int build_run(build *self, clcache *cache, const recipe *from, reason *why);
void build_end(build *self);

/* A report that takes over the build's logs; NULL for lack of memory. */
clcache_report *report_create(build *from, const char *message);

#endif
