/* Carries out a plan: what is cached is reported at once, and the rest goes to workers. */
#ifndef CLCC_COMPILE_BUILDER_H
#define CLCC_COMPILE_BUILDER_H

#include "compile/job.h"
#include "plan/plan.h"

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
    span binary;      /* when asked for */
    uint64_t nanoseconds;
} result;

typedef struct {
    job_kind kind;
    bool require_cached;
    bool wants_binary;
    long jobs;    /* 0: one for each core */
    long timeout; /* 0: the default */

    void *user;
    void (*resolved)(void *user, const recipe *from); /* may be NULL */
    void (*finished)(void *user, const result *each);
} builder;

#define BUILDER_OPTIONS(self)                                                                   \
    {"jobs", 'j', "N", "compile in N processes (default: the cores)", .number = &(self)->jobs}, \
    {                                                                                           \
        "timeout", 0, "SECONDS", "give up on one program after this long (default: 600)",       \
            .number = &(self)->timeout                                                          \
    }

/* Returns the exit status. After Ctrl-C that is 128 plus the signal, and what was finished is stored. */
int builder_run(const builder *self, const plan *work, clcache *cache);

#endif
