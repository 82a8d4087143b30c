/* Carries out a plan: what is cached is reported at once, and the rest goes to workers. */
#ifndef CLCC_COMPILE_BUILDER_H
#define CLCC_COMPILE_BUILDER_H

#include "compile/workers.h"
#include "plan/plan.h"

typedef enum { RESULT_BUILT, RESULT_CACHED, RESULT_FAILED } result_status;

/* Valid during the call that it is passed to. */
typedef struct {
    const planned *program;
    const device *device;
    size_t order; /* rises through the plan; results arrive as they are ready */
    result_status status;
    digest_hex key; /* empty when nothing is stored */
    digest stored_key;
    bool stored;
    span log;
    const char *note; /* why it failed or was not stored, or what is left to compile */
    span binary;
    uint64_t nanoseconds;
} result;

typedef enum {
    JOB_STORE, /* unless a complete entry is there */
    JOB_FORCE,
    JOB_ONLY_CHECK
} job_kind;

/* The two functions are called on any thread, one call at a time. */
typedef struct {
    job_kind kind;
    bool require_cached;
    bool wants_binary;
    bool quiet; /* about kernels that could be faster */
    worker_options workers;
    void *user;
    void (*resolved)(void *user, const recipe *from); /* may be NULL */
    void (*finished)(void *user, const result *each);
} builder;

/* Returns the exit status. After Ctrl-C that is 128 plus the signal, and what was finished is stored. */
int builder_run(const builder *self, const plan *work, clcache *cache);

#endif
