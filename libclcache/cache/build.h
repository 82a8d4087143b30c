/* The path from a recipe to a program: look up, load, or compile and store. */
#ifndef CACHE_BUILD_H
#define CACHE_BUILD_H

#include "base/list.h"
#include "cache/cache.h"

/* One device's part. */
typedef struct {
    target target;
    digest key;
    clcache_outcome outcome;
    reason why;
    buffer log;          /* with real names */
    held_entry held;     /* what was loaded or stored; empty while there is none */
    digest_list refused; /* binaries that the driver did not take */
} lookup;

/* What the caller does for itself. All zeros is the library's. */
typedef struct {
    build_rules rules;
    bool makes_plain_builds;   /* so a bypass is left to it, as CLCACHE_NOT_CACHED */
    bool answers_queries;      /* from the entry, so a binary may lose argument info */
    bool links_from_recipes;   /* so an object from the cache need not be loaded */
    const cl_program *objects; /* as in a compilation */
} build_policy;

typedef struct {
    cl_context context;
    device_id_list ids;
    LIST(lookup) lookups; /* in the same order */
    cl_program program;   /* the caller's to release */
} build;

/* Identifies the devices: those given, or all of the context's. End the build after an error too. */
int build_begin(build *self, cl_context context, cl_uint num_devices, const cl_device_id *devices,
                reason *why);

device_set build_devices(const build *self);

/* Sets `program` and each lookup's outcome, and writes the log. */
int build_run(build *self, clcache *cache, const recipe *from, build_policy policy, reason *why);
void build_end(build *self);

/* A report that takes over the build's logs; NULL for lack of memory. */
clcache_report *report_create(build *from, const char *message);

#endif
