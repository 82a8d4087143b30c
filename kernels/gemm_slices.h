/* If C has too few tiles to fill the device, the second dimension of the grid cuts k into slices. Their sums
 * go to the scratch buffer, ordered by matrix and then by slice, and add_slices() adds them up into C. */
#ifndef GEMM_SLICES_H
#define GEMM_SLICES_H

#include "gemm_gpu.h"

#define ADDING_THREADS 64

/* Redirects the output to this work-group's slice, if there are several slices. */
INLINE output sliced(output to, position tile, global real *scratch)
{
    uint slices = get_num_groups(1);
    uint before = tile.matrix * slices + get_group_id(1);
    to.sliced = slices > 1;
    to.slice = scratch + SCRATCH_HEADER + before * to.rows * divide_up(to.columns, 4) * 4;
    return to;
}

/* Each work-item computes four elements of C. It adds the slices in a fixed order, so results are
 * repeatable. */
kernel GROUP_OF(ADDING_THREADS) void add_slices(GEMM_ARGUMENTS, uint slices)
{
    uint in_row = divide_up(size.N, 4);
    uint in_matrix = size.M * in_row;
    uint matrix = (uint)get_global_id(0) / in_matrix;
    uint four = (uint)get_global_id(0) % in_matrix;
    if (matrix >= size.BATCH)
        return;

    global const real4 *from = (global const real4 *)(scratch + SCRATCH_HEADER) + matrix * slices * in_matrix;
    real4 sums = 0;
#pragma unroll 8
    for (uint slice = 0; slice < slices; slice++)
        sums += from[slice * in_matrix + four];
    output to = output_for(size, matrix, alpha, beta, c, c_layout);
    put4(&to, four / in_row, four % in_row * 4, sums);
}

#endif
