/* The kernel launches that carry out a route. */
#ifndef GEMM_SCHEDULE_H
#define GEMM_SCHEDULE_H

#include "gemm/route.h"

/* As in kernels/gemm.h: the values at the start of the scratch buffer that must start as zeros. */
enum { SCRATCH_HEADER = 1024 };

/* The longest k of one launch. */
enum { MAX_DEPTH = 1 << 30 };

typedef struct {
    gemm_role role;
    gemm_kernel kernel;
    gemm_problem problem; /* as this kernel sees it. An operand without a buffer is in the scratch buffer. */
    size_t threads;
    size_t groups[2];
    size_t num_extras; /* arguments after the common ones */
    size_t extras[3];
} gemm_launch;

typedef struct {
    gemm_launch launches[3];
    size_t count;
    size_t scratch; /* in bytes */
} gemm_schedule;

/* False if the problem is too large for the kernels' counters or for the scratch buffer. `ticket` tells this
 * product from the last one, and is not 0. */
bool schedule_make(const gemm_profile *profile, const gemm_problem *problem, gemm_route route, cl_uint ticket,
                   gemm_schedule *out);

#endif
