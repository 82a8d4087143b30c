/* A call's arguments, checked and put into the one form that the kernels take. */
#ifndef GEMM_PROBLEM_H
#define GEMM_PROBLEM_H

#include "clcache_gemm.h"

#include <stdbool.h>

/* As the caller gave them. */
typedef struct {
    cl_mem buffer;
    size_t offset, ld, stride;
} gemm_matrix;

typedef struct {
    clcache_layout layout;
    clcache_transpose trans_a, trans_b;
    size_t m, n, k, batch;
    double alpha, beta;
    gemm_matrix a, b, c;
    size_t element_size;
} gemm_call;

/* A line is a row of A or C, or a column of B. C's k_stride is that of its columns, and is always 1. */
typedef struct {
    cl_mem buffer;
    uint64_t offset, line_stride, k_stride, batch_stride;
    bool odd_start; /* The buffer is memory of the host that does not start on a multiple of 16 bytes. */
} gemm_operand;

typedef struct {
    size_t m, n, k, batch;
    double alpha, beta;
    gemm_operand a, b, c;
    size_t element_size;
} gemm_problem;

/* Fails with the code of the first bad argument. A call that changes nothing gives m = 0; one that only
 * scales C gives k = 0. */
int problem_of(const gemm_call *call, cl_context context, gemm_problem *problem);

/* Cuts C in two, after `length` columns or else rows. */
void problem_cut(const gemm_problem *whole, bool columns, size_t length, gemm_problem *first,
                 gemm_problem *second);

/* Cuts the batch, or else the longest of m, n and k, in two. Run one after the other, the parts do the job.
 * False for a single sum of halves: their k is never cut, since C would round the sum on the way. */
bool problem_halve(const gemm_problem *whole, gemm_problem *first, gemm_problem *second);

/* With A and B, and m and n, in each other's place. C stays as it is. */
gemm_problem problem_swapped(const gemm_problem *problem);

/* The size of the type that products of elements are summed in. */
static inline size_t sum_size(size_t element_size)
{
    return element_size == sizeof(cl_half) ? sizeof(float) : element_size;
}

static inline size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t larger(size_t a, size_t b)
{
    return a > b ? a : b;
}

static inline size_t divide_up(size_t value, size_t divisor)
{
    return value / divisor + (value % divisor != 0);
}

static inline size_t round_up(size_t value, size_t unit)
{
    return divide_up(value, unit) * unit;
}

#endif
