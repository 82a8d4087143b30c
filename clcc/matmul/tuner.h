/* Searches for the fastest configuration of one role. The best so far, the champion, is timed against one
 * candidate after another, the challenger. */
#ifndef CLCC_MATMUL_TUNER_H
#define CLCC_MATMUL_TUNER_H

#include "matmul/checked_product.h"

typedef struct {
    gemm_config best;
    size_t size;     /* of the square product that was timed */
    size_t tried;    /* candidates, not counting the configuration that the search started from */
    size_t rejected; /* candidates that did not build, did not run or gave a wrong result */
    double gflops_before, gflops;
} search_result;

/* Starts from out->best, and tries the configurations nearest to the champion until clock_now() reaches
 * `deadline`. Calls `progress` before each. Stores nothing in any cache. Fails only if the first
 * configuration does not work. */
bool search_role(cl_command_queue queue, gemm_role role, uint64_t deadline, search_result *out,
                 void (*progress)(void *user), void *user, reason *why);

#endif
