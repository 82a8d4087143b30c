/* The inside of a clcache_gemm. The tuner and the tests use it to run a route or a configuration of their
 * choice.
 *
 * A call passes through these modules in turn: problem.h checks it, plan.h and route.h choose among the
 * programs that role.h and profile.h describe, and schedule.h lists the launches. */
#ifndef GEMM_HANDLE_H
#define GEMM_HANDLE_H

#include "gemm/plan.h"

#include <pthread.h>

typedef struct {
    cl_kernel kernels[NUM_KERNELS];
    clcache_report *report;
} gemm_program;

struct clcache_gemm {
    clcache *cache;
    cl_command_queue queue;
    cl_context context;
    cl_device_id device;
    bool out_of_order;
    clcache_precision precision;
    gemm_profile profile;
    const gemm_route *forced; /* Unless this is NULL, every product takes this route. */

    /* A call holds the lock while it enqueues. It guards the kernels' arguments and the fields below. */
    pthread_mutex_t lock;
    plan_cache plans;
    gemm_program programs[NUM_ROLES];
    cl_mem scratch;
    size_t scratch_size;
    cl_uint product_id; /* of the latest schedule; see schedule_make() */
};

/* The body of clcache_sgemm() and the other public products. */
int gemm_multiply(clcache_gemm *gemm, const gemm_call *call, cl_event *event);

/* Replaces a role's configuration. The next call that needs the role builds its program. */
void gemm_set_config(clcache_gemm *gemm, gemm_role role, const gemm_config *config);

/* Loads a role's kernels through the cache, unless they are loaded already. */
int gemm_load(clcache_gemm *gemm, gemm_role role);

#endif
