/* What the GPU kernels have in common. A work-group computes one TILE_M x TILE_N tile of C. A warp is 32
 * consecutive work-items, which NVIDIA's GPUs run in step. */
#ifndef GEMM_GPU_H
#define GEMM_GPU_H

#include "gemm.h"

#ifndef THREADS
#define THREADS (TILE_M / WORK_M * (TILE_N / WORK_N))
#endif

typedef struct {
    uint matrix, row, column;
} position;

/* Finds where a tile starts. The tiles are numbered column by column within bands that are 16 tiles high, so
 * that those that run at the same time share their inputs in the GPU's cache. */
INLINE position tile_position(uint4 size, uint tile)
{
    uint down = divide_up(size.M, TILE_M);
    uint across = divide_up(size.N, TILE_N);
    uint in_matrix = tile % (down * across);
    uint band_start = in_matrix / (16 * across) * 16;
    uint in_band = in_matrix - band_start * across;
    uint height = min(down - band_start, 16U);
    position start = {tile / (down * across), (band_start + in_band % height) * TILE_M,
                      in_band / height * TILE_N};
    return start;
}

INLINE bool aligned_for_4(global const element *address)
{
    return (size_t)address % (4 * ELEMENT_SIZE) == 0;
}

/* These move four elements at an aligned address. Halves go as a ushort4, because NVIDIA's compiler would
 * move them one by one, even for vloada_half4(). */
INLINE real4 load4(global const element *from)
{
#ifdef HALF
    ushort4 halves = *(global const ushort4 *)from;
    return vload_half4(0, (const half *)&halves);
#else
    return *(global const real4 *)from;
#endif
}

INLINE void store4(global element *to, real4 value)
{
#ifdef HALF
    ushort4 halves;
    vstore_half4(value, 0, (half *)&halves);
    *(global ushort4 *)to = halves;
#else
    *(global real4 *)to = value;
#endif
}

/* The destination of one matrix's sums. */
typedef struct {
    global element *c;
    ulong c_stride;
    uint rows, columns;
    real alpha, beta;
    bool sliced;        /* The sums cover one slice of k, and go to `slice` instead of C. */
    global real *slice; /* Its rows are padded to a multiple of four. */
} output;

INLINE output output_for(uint4 size, uint matrix, real alpha, real beta, global element *c, ulong4 c_layout)
{
    output to = {c + line_start(c_layout, matrix, 0), c_layout.LINE_STRIDE, size.M, size.N, alpha, beta};
    return to;
}

/* Stores the sums of four adjacent elements, except for those outside C. `column` is a multiple of four. */
INLINE void put4(const output *to, uint row, uint column, real4 sums)
{
    if (row >= to->rows || column >= to->columns)
        return;
    if (to->sliced) {
        ((global real4 *)to->slice)[row * divide_up(to->columns, 4) + column / 4] = sums;
        return;
    }

    global element *c = to->c + row * to->c_stride + column;
    real4 product = to->alpha * sums;
    if (column + 4 <= to->columns && aligned_for_4(c)) {
        if (to->beta != 0)
            product += to->beta * load4(c);
        store4(c, product);
        return;
    }
    real elements[4] = {product.x, product.y, product.z, product.w};
    UNROLLED_FOR (uint i = 0; i < 4; i++)
        if (column + i < to->columns)
            update(c + i, elements[i], to->beta);
}

#if ELEMENT_SIZE == 4
/* Rounds to the nearest TF32 value, but truncates a finite value that would round to infinity. Adding 0 makes
 * a NaN quiet, so that it is still a NaN after its low bits are cleared. */
INLINE float4 to_tf32(float4 value)
{
    int4 bits = select(as_int4(value + 0.0f), as_int4(value) + 0x1000, fabs(value) < 0x1.FFEp127f);
    return as_float4(bits & ~0x1FFF);
}
#endif

#endif
