/* Builds the programs of a plan for their devices. What the cache has is reported at once, what a remote has
 * is fetched, and the rest is compiled by workers. */
#ifndef CLCC_COMPILE_BUILDER_H
#define CLCC_COMPILE_BUILDER_H

#include "compile/workers.h"
#include "plan/depfile.h"
#include "plan/plan.h"
#include "remote/sync.h"

typedef enum { RESULT_BUILT, RESULT_CACHED, RESULT_FAILED } result_status;

/* What became of one program on one device. It is valid only during the call that it is passed to. */
typedef struct {
    const planned *program;
    const device *device;
    size_t order; /* its position in the plan; results arrive in any order */
    result_status status;
    bool stored;
    digest key; /* of the entry, if it is stored */
    span log;
    const char *note; /* why it failed or was not stored, or what is left to compile */
    span binary;
    uint64_t nanoseconds;
} result;

typedef enum {
    JOB_STORE,     /* compile what the cache lacks */
    JOB_FORCE,     /* compile everything, and replace what the cache has */
    JOB_ONLY_CHECK /* run only the compiler's front end, and store nothing */
} job_kind;

typedef struct {
    job_kind kind;
    bool require_cached; /* compile nothing, and fail what is not cached */
    bool wants_binary;   /* make machine code even for a program that cannot be stored */
    bool quiet;          /* do not name the kernels that could be faster */
    worker_options workers;
    remote_sync *remote; /* may be NULL */
    depfile *inputs;     /* gains each source and header that is read; may be NULL */
    void *user;
    void (*finished)(void *user, const result *each); /* called on any thread, one call at a time */
} builder;

/* Returns an exit status. After an interruption it is 128 plus the signal's number, and what had been
 * compiled is stored. */
int builder_run(const builder *self, const plan *work, clcache *cache);

#endif
