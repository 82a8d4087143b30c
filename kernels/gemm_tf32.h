/* Computes the sums of gemm_packed.cl on the tensor cores, in TF32.
 *
 * One instruction multiplies 16 x 8 of A by 8 x 8 of B, which are spread over the 32 work-items of a warp.
 * The inputs are packed in that order already: 16 lines by 8 k make a float4 for each work-item. The columns
 * of B are permuted so that two instructions leave each work-item with four adjacent columns of C.
 *
 * With PARTS = 2 each input is a TF32 value plus a TF32 remainder, and a product takes three instructions. */
#ifndef GEMM_TF32_H
#define GEMM_TF32_H

#include "gemm_gpu.h"

#define STEP_K 8
#define ROW_OF(i) ((i)*8)
#define COLUMN_OF(j) ((j)*4)

INLINE uint first_row(uint thread)
{
    return thread / 32 / (TILE_N / WORK_N / 4) * (8 * WORK_M) + thread % 32 / 4;
}

INLINE uint first_column(uint thread)
{
    return thread / 32 % (TILE_N / WORK_N / 4) * (4 * WORK_N) + thread % 4 * 4;
}

#if PTX

typedef float4 fragment;

INLINE fragment read_fragment(local const float *lines, uint lane, bool of_b)
{
    return ((local const float4 *)lines)[lane];
}

/* Adds to two adjacent sums in each of two rows. `side` picks 8 of the 16 columns. */
INLINE float4 multiply_add(fragment a, fragment b, int side, float4 sums)
{
    uint4 x = as_uint4(a);
    uint2 y = as_uint2(side ? b.hi : b.lo);
    float s0 = sums.x, s1 = sums.y, s2 = sums.z, s3 = sums.w;
    __asm__("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
            "{%0,%1,%2,%3};"
            : "+f"(s0), "+f"(s1), "+f"(s2), "+f"(s3)
            : "r"(x.x), "r"(x.y), "r"(x.z), "r"(x.w), "r"(y.x), "r"(y.y));
    return (float4)(s0, s1, s2, s3);
}

#else /* The same without PTX, for Oclgrind. A work-item itself reads what the warp would pass to it. */

typedef struct {
    float4 lanes[8];
} fragment;

INLINE fragment read_fragment(local const float *lines, uint lane, bool of_b)
{
    fragment result;
    UNROLLED_FOR (int i = 0; i < 8; i++)
        result.lanes[i] = ((local const float4 *)lines)[of_b ? lane % 4 * 8 + i : lane / 4 * 4 + i % 4];
    return result;
}

INLINE float4 multiply_add(fragment a, fragment b, int side, float4 sums)
{
    float4 products = 0;
    UNROLLED_FOR (int i = 0; i < 4; i++) {
        float4 columns =
            side ? (float4)(b.lanes[i].hi, b.lanes[i + 4].hi) : (float4)(b.lanes[i].lo, b.lanes[i + 4].lo);
        products += a.lanes[i].xxyy * columns.xzxz + a.lanes[i].zzww * columns.ywyw;
    }
    return sums + products;
}

#endif

typedef struct {
    fragment a[WORK_M / 2][PARTS], b[WORK_N / 4][PARTS];
} fragments;

INLINE void read_fragments(fragments *to, local const float *a, local const float *b, uint thread)
{
    a += first_row(thread) / 16 * 16 * STEP_K;
    b += first_column(thread) / 16 * 16 * STEP_K;
    UNROLLED_FOR (int part = 0; part < PARTS; part++) {
        UNROLLED_FOR (int i = 0; i < WORK_M / 2; i++)
            to->a[i][part] = read_fragment(a + (part * TILE_M + i * 16) * STEP_K, thread % 32, false);
        UNROLLED_FOR (int j = 0; j < WORK_N / 4; j++)
            to->b[j][part] = read_fragment(b + (part * TILE_N + j * 16) * STEP_K, thread % 32, true);
    }
}

INLINE void accumulate(float sums[WORK_M][WORK_N], const fragments *in)
{
    UNROLLED_FOR (int i = 0; i < WORK_M; i += 2)
        UNROLLED_FOR (int j = 0; j < WORK_N; j += 2) {
            const fragment *a = in->a[i / 2];
            const fragment *b = in->b[j / 4];
            int side = j / 2 % 2;
            float4 four = (float4)(sums[i][j], sums[i][j + 1], sums[i + 1][j], sums[i + 1][j + 1]);
#if PARTS == 1
            four = multiply_add(a[0], b[0], side, four);
#else
            /* Tensor cores round toward zero, which would bias a long sum. So they compute only this step's
             * products, and an ordinary addition adds those to the sum. */
            float4 small = multiply_add(a[0], b[1], side, multiply_add(a[1], b[0], side, 0));
            four += multiply_add(a[0], b[0], side, small);
#endif
            sums[i][j] = four.x;
            sums[i][j + 1] = four.y;
            sums[i + 1][j] = four.z;
            sums[i + 1][j + 1] = four.w;
        }
}

#endif
