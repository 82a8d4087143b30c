/* Computes the sums of gemm_staged.cl with mma.sync, the instruction by which a warp multiplies 16 lines of A
 * by 8 lines of B on the tensor cores.
 *
 * A warp holds blocks of sums that are 16 rows high and WARP_COLUMNS wide, and lie BLOCK_SPACING rows apart.
 * Of every 16 x 8 sums, a work-item holds two adjacent ones in each of two rows. */
#ifndef GEMM_MMA_H
#define GEMM_MMA_H

#include "gemm_stage.h"

#define BLOCK_SPACING (TILE_M / (WORK_M / 2))
#define WARP_COLUMNS (4 * WORK_N)
#define ROW_OF(i) ((i) / 2 * BLOCK_SPACING + (i) % 2 * 8)
#define COLUMN_OF(j) ((j) / 2 * 8 + (j) % 2)

INLINE uint warp_row(uint thread)
{
    return thread / 32 * 16 % BLOCK_SPACING;
}

INLINE uint warp_column(uint thread)
{
    return TILE_N == WARP_COLUMNS ? 0 : thread / 32 * 16 / BLOCK_SPACING * WARP_COLUMNS;
}

INLINE uint first_row(uint thread)
{
    return warp_row(thread) + thread % 32 / 4;
}

INLINE uint first_column(uint thread)
{
    return warp_column(thread) + thread % 4 * 2;
}

/* A fragment is a work-item's part of 16 lines by FRAGMENT_K values of k. */
#define FRAGMENT_ROWS 2
#define FRAGMENT_K (ELEMENT_SIZE == 2 ? 16 : 8)

#if PTX

#if ELEMENT_SIZE == 8
typedef double4 fragment;
#define MMA "m16n8k8.row.col.f64.f64.f64.f64"
#define INPUT "d"
#define SUM "+d"
#else
typedef uint4 fragment;
#ifdef HALF
#define MMA "m16n8k16.row.col.f32.f16.f16.f32"
#else
#define MMA "m16n8k8.row.col.f32.tf32.tf32.f32"
#endif
#define INPUT "r"
#define SUM "+f"
#endif

/* The line and the k at which each of a fragment's four registers starts. For A the line changes first, and
 * for B the k does. */
INLINE uint2 quarter_start(tile_form form, uint quarter)
{
    uint2 start = (uint2)(quarter % 2, quarter / 2);
    return (form.of_b ? start.yx : start) * (uint2)(8, FRAGMENT_K / 2);
}

/* Whether ldmatrix can read a tile. It reads whole chunks, but cannot read doubles, and can transpose only
 * halves. */
INLINE bool read_in_chunks(tile_form form)
{
    return ELEMENT_SIZE == 4 ? form.along_k : ELEMENT_SIZE == 2;
}

/* For ldmatrix, a work-item gives the address of one row of a quarter of the fragment. Otherwise it reads its
 * own elements. */
INLINE reader reader_for(tile_form form)
{
    uint thread = get_local_id(0);
    uint lane = thread % 32;
    uint2 at = (uint2)(lane / 4, lane % 4);
    if (read_in_chunks(form))
        at = quarter_start(form, lane / 8) + (form.along_k ? (uint2)(lane % 8, 0) : (uint2)(0, lane % 8));
    return reader_at(form, (form.of_b ? warp_column(thread) : warp_row(thread)) + at.x, at.y);
}

INLINE real4 read_elements(local const uchar *tile, reader in, const int line, const int k)
{
    real values[4];
    UNROLLED_FOR (int i = 0; i < 4; i++) {
        uint2 at = quarter_start(in.form, i);
        values[i] = *(local const real *)reader_address(tile, in, line + at.x, k + at.y);
    }
    return (real4)(values[0], values[1], values[2], values[3]);
}

INLINE uint4 read_chunks(local const uchar *tile, reader in, const int line, const int k)
{
    uint x, y, z, w;
    __asm__ volatile("{ .reg .pred along; setp.ne.u32 along, %5, 0;\n"
                     "@along ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];\n"
                     "@!along ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4]; }"
                     : "=r"(x), "=r"(y), "=r"(z), "=r"(w)
                     : "r"((uint)(size_t)reader_address(tile, in, line, k)), "r"(in.form.along_k)
                     : "memory");
    return (uint4)(x, y, z, w);
}

#if ELEMENT_SIZE == 4
/* Rounds as to_tf32() does, in two instructions. It adds half of the last place that TF32 keeps, and the
 * tensor cores then truncate. The addition rounds toward zero, so it never reaches infinity. */
INLINE uint4 rounded(float4 values)
{
    float each[4] = {values.x, values.y, values.z, values.w};
    UNROLLED_FOR (int i = 0; i < 4; i++)
        __asm__("fma.rz.f32 %0, %1, %2, %0;"
                : "+f"(each[i])
                : "f"(as_float(as_uint(each[i]) & 0xFF800000)), "f"(0x1p-11f));
    return as_uint4((float4)(each[0], each[1], each[2], each[3]));
}
#endif

INLINE fragment read_fragment(local const uchar *tile, reader in, const int line, const int k)
{
#if ELEMENT_SIZE == 8
    return read_elements(tile, in, line, k);
#elif ELEMENT_SIZE == 4
    float4 values = read_in_chunks(in.form) ? as_float4(read_chunks(tile, in, line, k))
                                            : read_elements(tile, in, line, k);
    return in.form.of_b ? as_uint4(values) : rounded(values);
#else
    return read_chunks(tile, in, line, k);
#endif
}

/* Adds to four columns of each of the work-item's rows. */
INLINE void multiply_add(real sums[WORK_M][WORK_N], const int column, const fragment *a, fragment b)
{
    UNROLLED_FOR (int i = 0; i < WORK_M; i += 2)
        UNROLLED_FOR (int j = column; j < column + 4; j += 2)
            __asm__ volatile("mma.sync.aligned." MMA " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
                             : SUM(sums[i][j]), SUM(sums[i][j + 1]), SUM(sums[i + 1][j]),
                               SUM(sums[i + 1][j + 1])
                             : INPUT(a[i / 2].x), INPUT(a[i / 2].y), INPUT(a[i / 2].z), INPUT(a[i / 2].w),
                               INPUT(j == column ? b.x : b.z), INPUT(j == column ? b.y : b.w));
}

#else /* The same without PTX, for Oclgrind. A work-item itself reads what the warp would pass to it. */

typedef struct {
    real4 of[FRAGMENT_K]; /* two rows of A, or four columns of B */
} fragment;

INLINE fragment read_fragment(local const uchar *tile, reader in, const int line, const int k)
{
    fragment out;
    UNROLLED_FOR (int i = 0; i < FRAGMENT_K; i++) {
        real values[4] = {0};
        UNROLLED_FOR (int j = 0; j < (in.form.of_b ? 4 : 2); j++)
            values[j] = LOAD((local const element *)reader_address(
                tile, in, line + (in.form.of_b ? COLUMN_OF(j) : ROW_OF(j)), k + i));
        out.of[i] = (real4)(values[0], values[1], values[2], values[3]);
#if ELEMENT_SIZE == 4
        out.of[i] = in.form.of_b ? out.of[i] : to_tf32(out.of[i]);
#endif
    }
    return out;
}

INLINE void multiply_add(real sums[WORK_M][WORK_N], const int column, const fragment *a, fragment b)
{
    UNROLLED_FOR (int i = 0; i < WORK_M; i++) {
        real4 four = vload4(0, sums[i] + column);
        UNROLLED_FOR (int k = 0; k < FRAGMENT_K; k++)
            four += (i % 2 ? a[i / 2].of[k].y : a[i / 2].of[k].x) * b.of[k];
        vstore4(four, 0, sums[i] + column);
    }
}

#endif

#endif
