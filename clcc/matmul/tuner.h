/* The search for one role's fastest variant. */
#ifndef CLCC_MATMUL_TUNER_H
#define CLCC_MATMUL_TUNER_H

#include "matmul/checked_product.h"

typedef struct {
    gemm_variant best;
    size_t size;     /* of the square product that was timed */
    size_t tried;    /* candidates, besides the variant that it started from */
    size_t rejected; /* those that did not build, did not run or gave a wrong result */
    double gflops_before, gflops;
} search_result;

/* Starts from *out->best, and tries its nearest neighbours until `deadline` on clock_now(). Calls `progress`
 * before each. Nothing goes into a cache. Fails only if the variant that it starts from does. */
bool search_role(cl_command_queue queue, gemm_role role, uint64_t deadline, search_result *out,
                 void (*progress)(void *user), void *user, reason *why);

#endif
