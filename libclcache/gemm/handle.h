/* The inside of a clcache_gemm. The tuner and the tests use it to run a variant of their choice. */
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
    const gemm_route *forced; /* taken instead of the best route, unless NULL */

    pthread_mutex_t lock; /* held while a call enqueues, for the kernels' arguments and all below */
    plan_memory plans;
    gemm_program programs[NUM_ROLES];
    cl_mem scratch;
    size_t scratch_size;
    cl_uint ticket; /* of the last call in split precision */
};

/* Every product goes through this. */
int gemm_multiply(clcache_gemm *gemm, const gemm_call *call, cl_event *event);

/* Replaces a role's variant. The next call that needs it builds it. */
void gemm_use_variant(clcache_gemm *gemm, gemm_role role, const gemm_variant *variant);

/* Loads a role's kernels, unless they are loaded. */
int gemm_load(clcache_gemm *gemm, gemm_role role);

#endif
