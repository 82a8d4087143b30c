/* A build turns a recipe (the sources, headers and options: see recipe/recipe.h) into a program for some
 * devices. It looks up each device's entry and loads it, or else compiles and stores one. The library and the
 * layer both build through here. */
#ifndef CACHE_BUILD_H
#define CACHE_BUILD_H

#include "base/list.h"
#include "cache/cache.h"

/* The part of a build that concerns one device. */
typedef struct {
    device_info device_info;
    digest key;
    clcache_outcome outcome;
    reason why;
    buffer log;          /* the build log, with the caller's file names */
    held_entry held;     /* what was loaded or stored; empty while there is none */
    digest_list refused; /* the digests of the binaries that the driver would not load */
} lookup;

/* The layer does some things for itself, and says so here. The library passes all zeros. */
typedef struct {
    build_rules rules;
    bool builds_on_bypass;     /* so a bypass compiles nothing here, and gives CLCACHE_NOT_CACHED */
    bool answers_queries;      /* from the entry, so it does no harm if a binary loses argument info */
    bool links_from_recipes;   /* so a compiled object from the cache need not be loaded */
    const cl_program *objects; /* as in the `compilation` of driver/program.h */
} build_policy;

typedef struct {
    cl_context context;
    device_id_list ids;
    LIST(lookup) lookups; /* one for each of `ids`, in the same order */
    cl_program program;   /* the caller's to release */
} build;

/* Identifies the given devices, or all of the context's if `devices` is NULL. After an error the build has no
 * lookups, and build_end() does nothing. */
int build_begin(build *self, cl_context context, cl_uint num_devices, const cl_device_id *devices,
                reason *why);

device_set build_devices(const build *self);

/* Sets `program` and each lookup's outcome, and records the outcomes in the cache's log, its counters and the
 * journal. */
int build_run(build *self, clcache *cache, const recipe *from, build_policy policy, reason *why);

/* Frees all but `program`. */
void build_end(build *self);

/* Makes the public report, and moves the build's logs into it. Returns NULL for lack of memory. */
clcache_report *report_create(build *from, const char *message);

#endif
