/* A product of random matrices on a device, and its check. `clcc matmul`, `clcc tune` and the benchmark run
 * it. */
#ifndef CLCC_MATMUL_CHECKED_PRODUCT_H
#define CLCC_MATMUL_CHECKED_PRODUCT_H

#include "base/reason.h"
#include "gemm/handle.h"

/* One of an array of halves, floats or doubles. Setting it rounds to the nearest. */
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
    bool off_queue;  /* A step does not use the queue, and returns when it is done. */
} checked_product;

/* Fills A and B with seeded values between -1 and 1, and C with NaN. Close it after a failure too. */
bool product_open(checked_product *run, cl_command_queue queue, product_shape shape, reason *why);
void product_close(checked_product *run);

/* Fills C with NaN again, so that a kernel that skips an element is caught. */
int product_poison(checked_product *run);

/* Reads C back and gives its largest error, relative to the size of a typical element; NaN if one is NaN.
 * As many rows as take `effort` multiply-adds are compared with a product in double precision, and a
 * checksum covers every row. */
int product_error(checked_product *run, size_t effort, double *error);

/* The most that rounding explains. */
double product_tolerance(const checked_product *run, clcache_precision precision);

double product_gflops(const checked_product *run, uint64_t nanoseconds);

/* Enqueues one product, however it likes. */
typedef int product_step(void *user, checked_product *run);

/* The step for a clcache_gemm. */
int product_multiply(void *gemm, checked_product *run);

/* The median time of a step and a clFinish(), over as many as fit in `budget` and at least one. */
int product_time(checked_product *run, product_step *step, void *user, uint64_t budget,
                 uint64_t *nanoseconds);

/* Sorts the times. */
uint64_t median_time(uint64_t *times, size_t count);

#endif
