/* The sums of gemm_staged.cl, by ordinary multiply-adds in FP32. Work-items hold them as in gemm_fma.h. */
#ifndef GEMM_BLOCKS_H
#define GEMM_BLOCKS_H

#include "gemm_fma.h"
#include "gemm_stage.h"

/* 4 lines by 4 values of k, which are four chunks whichever way the tile lies. */
#define FRAGMENT_ROWS 4
#define FRAGMENT_K 4
typedef struct {
    float of[4][4]; /* by k, then by line */
} fragment;

INLINE reader reader_for(tile_form form)
{
    uint thread = get_local_id(0);
    return reader_at(form, form.of_b ? first_column(thread) : first_row(thread), 0);
}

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

/* Adds to four columns of all rows, in the zigzag of gemm_fma.h. */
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
