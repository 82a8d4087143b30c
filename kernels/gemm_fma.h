/* Computes a work-item's sums with ordinary multiply-adds.
 *
 * The work-items of a warp form a 4 x 8 grid, and each holds squares of 4 x 4 sums that lie 16 rows and 32
 * columns apart. Neighbours then read the same 16 bytes of local memory, which halves the cost of a read on
 * NVIDIA's GPUs. */
#ifndef GEMM_FMA_H
#define GEMM_FMA_H

#include "gemm_gpu.h"

/* Within the tile, sums[i][j] belongs to row first_row() + ROW_OF(i) and column first_column() +
 * COLUMN_OF(j). */
#define ROW_OF(i) ((i) / 4 * 16 + (i) % 4)
#define COLUMN_OF(j) ((j) / 4 * 32 + (j) % 4)

INLINE uint first_row(uint thread)
{
    return thread / 32 / (TILE_N / WORK_N / 8) * (4 * WORK_M) + (thread % 2 + thread / 16 % 2 * 2) * 4;
}

INLINE uint first_column(uint thread)
{
    return thread / 32 % (TILE_N / WORK_N / 8) * (8 * WORK_N) + thread / 2 % 8 * 4;
}

/* A work-item's inputs for one step, which covers STEP_K values of k. */
#define STEP_K 1
typedef struct {
    real a[WORK_M], b[WORK_N];
} fragments;

INLINE void read4(real *to, local const real *from)
{
    real4 value = *(local const real4 *)from;
    to[0] = value.x;
    to[1] = value.y;
    to[2] = value.z;
    to[3] = value.w;
}

/* `a` and `b` point to one value of k, for which the tile's lines lie side by side. */
INLINE void read_fragments(fragments *to, local const real *a, local const real *b, uint thread)
{
    UNROLLED_FOR (int i = 0; i < WORK_M; i += 4)
        read4(to->a + i, a + first_row(thread) + ROW_OF(i));
    UNROLLED_FOR (int j = 0; j < WORK_N; j += 4)
        read4(to->b + j, b + first_column(thread) + COLUMN_OF(j));
}

/* The rows are walked down and up in turn. Each multiply-add then shares an operand with the one before,
 * which saves reads of registers. */
INLINE void accumulate(real sums[WORK_M][WORK_N], const fragments *in)
{
    UNROLLED_FOR (int j = 0; j < WORK_N; j++)
        UNROLLED_FOR (int step = 0; step < WORK_M; step++) {
            int i = j % 2 ? WORK_M - 1 - step : step;
            sums[i][j] += in->a[i] * in->b[j];
        }
}

#endif
