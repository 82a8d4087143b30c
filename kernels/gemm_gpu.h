/* What the GPU kernels share. A work-group computes one TILE_M x TILE_N tile of C. */
#ifndef GEMM_GPU_H
#define GEMM_GPU_H

#include "gemm.h"

#define THREADS (TILE_M / WORK_M * (TILE_N / WORK_N))

typedef struct {
    uint matrix, row, column;
} position;

/* Where a tile starts. Tiles are numbered down bands of 16, so that those in flight share inputs in the
 * cache. */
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

/* Updates the four elements of a row from `column` on, as far as they are inside C. */
INLINE void update4(global real *row, uint column, uint columns, real4 product, real beta)
{
    global real *c = row + column;
    if (column + 4 <= columns && (size_t)c % sizeof(real4) == 0) {
        if (beta != 0)
            product += beta * *(global real4 *)c;
        *(global real4 *)c = product;
        return;
    }
    real elements[4] = {product.x, product.y, product.z, product.w};
    UNROLLED_FOR (uint i = 0; i < 4; i++)
        if (column + i < columns)
            update(c + i, elements[i], beta);
}

#endif
