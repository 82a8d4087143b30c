/* One call of the matmul API on poisoned buffers, checked against the definition in double precision. */
#ifndef TESTS_GEMM_CASE_H
#define TESTS_GEMM_CASE_H

#include "gemm/handle.h"

/* The first device of the driver that OCL_ICD_VENDORS names, else of PoCL. */
cl_device_id case_device(void);

typedef struct {
    double *values; /* the whole buffer, before the call */
    size_t count;
    size_t rows, columns; /* of op(matrix) */
    size_t row_stride, column_stride;
} case_matrix;

typedef struct {
    gemm_call call;
    case_matrix a, b, c;
} gemm_case;

/* Takes the sizes, the scalars and the type from `shape`, and picks the layout, transposes, offsets, leading
 * dimensions and strides by chance. The matrices are random. All around them is NaN, and so is every matrix
 * that the call must not read. */
gemm_case case_make(gemm_call shape, uint64_t *seed);

/* An element of op(A), op(B) or C, to change before case_run(). */
double *case_a(gemm_case *test, size_t matrix, size_t row, size_t column);
double *case_b(gemm_case *test, size_t matrix, size_t row, size_t column);
double *case_c(gemm_case *test, size_t matrix, size_t row, size_t column);

/* Makes the call, waits for its event alone, and fails the test unless C is right to within `epsilon` for
 * each term, and for halves one rounding, and nothing around it changed. Gives the root of the summed squares
 * of the errors. */
double case_run(gemm_case *test, clcache_gemm *gemm, double epsilon);

void case_free(gemm_case *test);

/* Runs every float kernel on matrices of over 2^31 elements. False without a GPU that has room for them. */
bool check_huge_matrices(clcache_gemm *gemm);

#endif
