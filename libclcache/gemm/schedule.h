/* Turns a route into a schedule: the kernel launches that carry it out, and the size of the scratch buffer
 * that they need. The scratch buffer holds packed copies of the inputs, and the sums of slices. */
#ifndef GEMM_SCHEDULE_H
#define GEMM_SCHEDULE_H

#include "gemm/route.h"

/* The length of the scratch buffer's header, in values of the sums' type, as in kernels/gemm.h. */
enum { SCRATCH_HEADER = 1024 };

/* The longest k of one launch. */
enum { MAX_DEPTH = 1 << 30 };

typedef struct {
    gemm_role role;
    gemm_kernel kernel;
    gemm_problem problem; /* An operand without a buffer lies in the scratch buffer. */
    size_t threads;       /* the work-group size */
    size_t groups[2];     /* the number of work-groups in each dimension */
    size_t num_extras;    /* the arguments that follow GEMM_ARGUMENTS of kernels/gemm.h */
    size_t extras[3];
} gemm_launch;

typedef struct {
    gemm_launch launches[3];
    size_t count;
    size_t scratch; /* in bytes */
} gemm_schedule;

/* Returns false if the problem is too large for the kernels' counters or for the scratch buffer. `product_id`
 * must not be 0, and must differ from the ids of earlier products: split precision writes it to the scratch
 * buffer to hand a product over to FP32. */
bool schedule_make(const gemm_profile *profile, const gemm_problem *problem, gemm_route route,
                   cl_uint product_id, gemm_schedule *out);

#endif
