/* A product of random matrices on a device, with the means to time it and to check its result. `clcc matmul`,
 * `clcc tune` and the benchmark use it. */
#ifndef CLCC_MATMUL_CHECKED_PRODUCT_H
#define CLCC_MATMUL_CHECKED_PRODUCT_H

#include "base/reason.h"
#include "gemm/handle.h"

/* These read and write one element of an array of halves, floats or doubles. Writing rounds to the
 * nearest. */
double element_get(const void *array, size_t element_size, size_t index);
void element_set(void *array, size_t element_size, size_t index, double value);

typedef struct {
    size_t m, n, k;
    bool trans_a, trans_b;
    size_t element_size;
} product_shape;

typedef struct {
    cl_command_queue queue;
    gemm_call call;  /* row-major, C = op(A) op(B), with its buffers */
    void *a, *b, *c; /* the host's copies */
    bool off_queue;  /* The step does not use the queue, and returns only when it is done. */
} checked_product;

/* Fills A and B with seeded values between -1 and 1, and C with NaN. Call product_close() even after a
 * failure. */
bool product_open(checked_product *run, cl_command_queue queue, product_shape shape, reason *why);
void product_close(checked_product *run);

/* Fills C with NaN again, so that a kernel that skips an element is caught. */
int product_poison(checked_product *run);

/* Reads C back and gives its largest error, relative to the size of a typical element, or NaN if an element
 * is NaN. It spends about `effort` multiply-adds on comparing rows with a product in double precision, and
 * covers all rows with a checksum. */
int product_error(checked_product *run, size_t effort, double *error);

/* The largest result of product_error() that rounding can explain. */
double product_tolerance(const checked_product *run, clcache_precision precision);

double product_gflops(const checked_product *run, uint64_t nanoseconds);

/* A step enqueues the product once, with whichever kernel or library is being measured. */
typedef int product_step(void *user, checked_product *run);

/* The step that multiplies with a clcache_gemm. */
int product_multiply(void *gemm, checked_product *run);

/* Gives the median time of a step and its clFinish(). It repeats the step for `budget` nanoseconds, and runs
 * it at least once. */
int product_time(checked_product *run, product_step *step, void *user, uint64_t budget,
                 uint64_t *nanoseconds);

/* This sorts `times` in place. */
uint64_t median_time(uint64_t *times, size_t count);

#endif
