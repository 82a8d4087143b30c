/* Matrix product for any GPU where B has only a few columns, so that reading A takes all the time.
 *
 * A passes through no local memory. Each work-item reads blocks of 4 lines by 4 k into its registers, and the
 * work-items that share lines add up their sums at the end.
 *
 * TILE_N, WORK_M and WORK_N are always 4. The work-group is ACROSS blocks high and ALONG blocks deep. */
#define ACROSS (TILE_M / 4)
#define ALONG (TILE_K / 4)
#define THREADS (ACROSS * ALONG)

#include "gemm_slices.h"

/* Reads four runs of four adjacent elements, as they lie in memory. Elements outside the matrix are 0. */
INLINE void read_block(real4 runs[4], global const element *from, ulong4 layout, int lines, int depth)
{
    bool along_k = layout.K_STRIDE == 1;
    ulong stride = along_k ? layout.LINE_STRIDE : layout.K_STRIDE;
    int count = along_k ? lines : depth;
    int length = along_k ? depth : lines;
    if (length >= 4 && aligned_for_4(from) && (stride % 4 == 0 || count == 1)) {
        UNROLLED_FOR (int i = 0; i < 4; i++)
            runs[i] = i < count ? load4(from + i * stride) : (real4)0;
        return;
    }
    UNROLLED_FOR (int i = 0; i < 4; i++) {
        real run[4];
        UNROLLED_FOR (int j = 0; j < 4; j++)
            run[j] = i < count && j < length ? LOAD(from + i * stride + j) : 0;
        runs[i] = (real4)(run[0], run[1], run[2], run[3]);
    }
}

INLINE void transpose(real4 runs[4])
{
    real4 a = runs[0], b = runs[1], c = runs[2], d = runs[3];
    runs[0] = (real4)(a.x, b.x, c.x, d.x);
    runs[1] = (real4)(a.y, b.y, c.y, d.y);
    runs[2] = (real4)(a.z, b.z, c.z, d.z);
    runs[3] = (real4)(a.w, b.w, c.w, d.w);
}

/* Stores one sum, as put4() stores four. */
INLINE void put(const output *to, uint row, uint column, real sum)
{
    if (row >= to->rows || column >= to->columns)
        return;
    if (to->sliced)
        to->slice[row * divide_up(to->columns, 4) * 4 + column] = sum;
    else
        update(to->c + row * to->c_stride + column, to->alpha * sum, to->beta);
}

/* If `swapped` is set, A and B have changed places, as have m and n, and the result is stored transposed. */
kernel GROUP_OF(THREADS) void multiply(GEMM_ARGUMENTS, uint slice_depth, uint swapped)
{
    local real4 shares[THREADS];
    position tile = tile_position(size, get_group_id(0));
    uint first_k = get_group_id(1) * slice_depth;
    int depth = min(size.K - first_k, slice_depth);
    int columns = min(size.N - tile.column, 4U);

    /* Neighbouring work-items take neighbouring addresses, whichever way A lies. */
    uint thread = get_local_id(0);
    uint across = a_layout.K_STRIDE == 1 ? thread / ALONG : thread % ACROSS;
    uint along = a_layout.K_STRIDE == 1 ? thread % ALONG : thread / ACROSS;
    uint row = tile.row + 4 * across;
    a += line_start(a_layout, tile.matrix, row) + first_k * a_layout.K_STRIDE;
    b += line_start(b_layout, tile.matrix, tile.column) + first_k * b_layout.K_STRIDE;

    real4 sums[4] = {0, 0, 0, 0}; /* of four rows, for each column */
    for (int k = 4 * along; k < depth; k += TILE_K) {
        real4 x[4], y[4];
        read_block(x, a + k * a_layout.K_STRIDE, a_layout, size.M - row, depth - k);
        read_block(y, b + k * b_layout.K_STRIDE, b_layout, columns, depth - k);
        if (a_layout.K_STRIDE == 1)
            transpose(x);
        if (b_layout.K_STRIDE != 1)
            transpose(y);
        UNROLLED_FOR (int j = 0; j < 4; j++)
            if (j < columns)
                sums[j] += x[0] * y[j].x + x[1] * y[j].y + x[2] * y[j].z + x[3] * y[j].w;
    }

    output to = output_for(swapped ? size.yxzw : size, tile.matrix, alpha, beta, c, c_layout);
    to = sliced(to, tile, scratch);
    ROLLED_FOR (int j = 0; j < columns; j++) {
        shares[along * ACROSS + across] = j == 0 ? sums[0] : j == 1 ? sums[1] : j == 2 ? sums[2] : sums[3];
        barrier(CLK_LOCAL_MEM_FENCE);
        if (thread < TILE_M) {
            real sum = 0;
#pragma unroll 16
            for (int i = 0; i < ALONG; i++)
                sum += ((local const real *)shares)[i * TILE_M + thread];
            uint2 at = (uint2)(tile.row + thread, tile.column + j);
            put(&to, swapped ? at.y : at.x, swapped ? at.x : at.y, sum);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}
