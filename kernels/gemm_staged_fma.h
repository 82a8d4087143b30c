/* Computes the sums of gemm_staged.cl with ordinary multiply-adds, in FP32. They are spread over the
 * work-items as in gemm_fma.h. */
#ifndef GEMM_STAGED_FMA_H
#define GEMM_STAGED_FMA_H

#include "gemm_fma.h"
#include "gemm_stage.h"

/* A fragment is 4 lines by 4 values of k. That is four chunks, in either form of the tile. */
#define FRAGMENT_ROWS 4
#define FRAGMENT_K 4
typedef struct {
    float of[4][4]; /* by k, then by line */
} fragment;

INLINE fragment read_fragment(local const uchar *tile, reader in, const int line, const int k)
{
    fragment out;
    UNROLLED_FOR (int i = 0; i < 4; i++) {
        float chunk[4];
        read4(chunk, (local const float *)(reader_address(tile, in, line, k) + i * ROW_SIZE));
        UNROLLED_FOR (int j = 0; j < 4; j++)
            out.of[in.form.along_k ? j : i][in.form.along_k ? i : j] = chunk[j];
    }
    return out;
}

/* Adds to four columns of each of the work-item's rows, in the order that accumulate() of gemm_fma.h
 * explains. */
INLINE void multiply_add(float sums[WORK_M][WORK_N], const int column, const fragment *a, fragment b)
{
    UNROLLED_FOR (int k = 0; k < FRAGMENT_K; k++)
        UNROLLED_FOR (int j = 0; j < 4; j++)
            UNROLLED_FOR (int step = 0; step < WORK_M; step++) {
                int i = j % 2 ? WORK_M - 1 - step : step;
                sums[i][column + j] += a[i / 4].of[k][i % 4] * b.of[k][j];
            }
}

#endif
