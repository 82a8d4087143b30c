/* Checks a call's arguments, and turns them into a problem: the one form that all kernels take, whatever the
 * call's layout and transposes.
 *
 * In a problem C is row-major, and A and B are both made of lines that run along k. A line is a row of A or a
 * column of B. */
#ifndef GEMM_PROBLEM_H
#define GEMM_PROBLEM_H

#include "clcache_gemm.h"

#include <stdbool.h>

/* In bytes: the piece that gemm_staged.cl copies at once, and the piece that a GPU's cache delivers. */
enum { CHUNK = 16, SECTOR = 32 };

/* A matrix as the caller described it. The numbers count elements. */
typedef struct {
    cl_mem buffer;
    size_t offset, ld, stride;
} gemm_matrix;

/* The arguments of any of the public products. */
typedef struct {
    clcache_layout layout;
    clcache_transpose trans_a, trans_b;
    size_t m, n, k, batch;
    double alpha, beta;
    gemm_matrix a, b, c;
    size_t element_size;
} gemm_call;

/* A matrix as a kernel addresses it, in elements. The lines of C are its rows, and its k_stride is 1. */
typedef struct {
    cl_mem buffer;
    uint64_t offset, line_stride, k_stride, batch_stride;
    bool misaligned; /* The buffer uses host memory that does not start on a multiple of 16 bytes. */
} gemm_operand;

typedef struct {
    size_t m, n, k, batch;
    double alpha, beta;
    gemm_operand a, b, c;
    size_t element_size;
} gemm_problem;

/* Returns 0, or the error code of the first bad argument. If the call changes nothing, the problem has m = 0.
 * If it only scales C, the problem has k = 0. */
int problem_of(const gemm_call *call, cl_context context, gemm_problem *problem);

/* One of the two matrices that are multiplied. */
typedef enum { INPUT_A, INPUT_B, NUM_INPUTS } gemm_input;

/* The number of an input's lines: m for A, and n for B. */
static inline size_t problem_lines(const gemm_problem *problem, gemm_input input)
{
    return input == INPUT_A ? problem->m : problem->n;
}

/* The largest power of two, up to 32 bytes, that divides the address of each of an input's stored rows. */
size_t problem_alignment(const gemm_problem *problem, gemm_input input);

/* Cuts a problem in two after `length` lines of an input. A cut of A divides the rows of C, and a cut of B
 * divides its columns. */
void problem_cut(const gemm_problem *whole, gemm_input input, size_t length, gemm_problem *first,
                 gemm_problem *second);

/* Cuts the batch in two, or else the longest of m, n and k. The two problems must run in order. Returns false
 * if nothing can be cut. The k of a product of halves is never cut, because C would round the first problem's
 * sum to a half. */
bool problem_halve(const gemm_problem *whole, gemm_problem *first, gemm_problem *second);

/* Exchanges A with B and m with n. C stays as it is, so the kernel has to store its result transposed. */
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
