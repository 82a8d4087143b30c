/* A product of random matrices on a device, and its check. `clcc matmul`, `clcc tune` and the benchmark run
 * it. */
#ifndef CLCC_TRIAL_H
#define CLCC_TRIAL_H

#include "base/reason.h"
#include "gemm/handle.h"

typedef struct {
    size_t m, n, k;
    bool trans_a, trans_b;
    size_t element_size;
} trial_shape;

typedef struct {
    cl_command_queue queue;
    gemm_call call;  /* row-major, C = op(A) op(B), with its buffers */
    void *a, *b, *c; /* the host's copies */
} trial;

/* Fills A and B with seeded values between -1 and 1, and C with NaN. Close it after a failure too. */
bool trial_open(trial *run, cl_command_queue queue, trial_shape shape, reason *why);
void trial_close(trial *run);

/* Fills C with NaN again, so that a kernel that skips an element is caught. */
int trial_poison(trial *run);

/* Reads C back and gives its largest error, relative to the size of a typical element; NaN if one is NaN.
 * As many rows as take `effort` multiply-adds are compared with a product in double precision, and a
 * checksum covers every row. */
int trial_error(trial *run, size_t effort, double *error);

/* The most that rounding explains. */
double trial_tolerance(const trial *run, clcache_precision precision);

double trial_gflops(const trial *run, uint64_t nanoseconds);

/* Enqueues one product, however it likes. */
typedef int trial_step(void *user, trial *run);

/* The step for a clcache_gemm. */
int trial_multiply(void *gemm, trial *run);

/* The median time of a step and a clFinish(), over as many as fit in `budget` and at least one. */
int trial_time(trial *run, trial_step *step, void *user, uint64_t budget, uint64_t *nanoseconds);

/* Sorts the times. */
uint64_t median_time(uint64_t *times, size_t count);

#endif
