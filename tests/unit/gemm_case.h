/* A test case is one call of the matmul API on buffers that are padded with NaN. Its result is checked
 * against the definition, computed in double precision. */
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

/* Makes the call, and waits only for its event. Fails the test if anything around C changed, or if an
 * element's error exceeds `epsilon` for each term, plus one rounding for halves. Returns the root of the sum
 * of the squared errors. */
double case_run(gemm_case *test, clcache_gemm *gemm, double epsilon);

void case_free(gemm_case *test);

#endif
