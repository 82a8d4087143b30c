/* The kernel pack() of gemm_staged.cl, which copies the inputs that multiply() cannot read in place. */
#ifndef GEMM_REPACK_H
#define GEMM_REPACK_H

#include "gemm_stage.h"

#define AS_TF32 (TENSOR && ELEMENT_SIZE == 4)

/* A work-group takes PACK_LINES lines by TILE_K values of k. The padding keeps lines in different banks. */
#define PACK_PITCH (TILE_K + (ELEMENT_SIZE == 2 ? 2 : 1))

/* These convert between a chunk and its elements. A chunk is a uint4, because NVIDIA's compiler would move a
 * ushort8 with two instructions. */
INLINE void split_chunk(bits to[CHUNK], uint4 chunk)
{
#if ELEMENT_SIZE == 2
    vstore8(convert_ushort8((uint8)(chunk, chunk >> 16).s04152637), 0, to);
#elif ELEMENT_SIZE == 4
    vstore4(as_float4(chunk), 0, to);
#else
    vstore2(as_double2(chunk), 0, to);
#endif
}

INLINE uint4 join_chunk(local const bits *from)
{
#if ELEMENT_SIZE == 2
    uint8 halves = convert_uint8(vload8(0, from));
    return halves.even | halves.odd << 16;
#elif ELEMENT_SIZE == 4
    return as_uint4(AS_TF32 ? to_tf32(vload4(0, from)) : vload4(0, from));
#else
    return as_uint4(vload2(0, from));
#endif
}

/* Reads `width` adjacent elements at a time. That is a constant at each call: CHUNK if the whole block is
 * aligned and inside the matrix, and otherwise 1. Neighbouring work-items take neighbouring addresses. */
INLINE void read_block(local bits block[PACK_LINES][PACK_PITCH], global const bits *from, ulong4 layout,
                       uint lines, uint depth, const uint width)
{
    uint first = get_local_id(0) * width;
    bool along_k = layout.K_STRIDE == 1;
    uint2 at =
        along_k ? (uint2)(first / TILE_K, first % TILE_K) : (uint2)(first % PACK_LINES, first / PACK_LINES);
    uint2 step =
        along_k ? (uint2)(PACK_THREADS * width / TILE_K, 0) : (uint2)(0, PACK_THREADS * width / PACK_LINES);
    ulong stride = step.x * layout.LINE_STRIDE + step.y * layout.K_STRIDE;
    from += at.x * layout.LINE_STRIDE + at.y * layout.K_STRIDE;
    UNROLLED_FOR (int i = 0; i < PACK_LINES * TILE_K / PACK_THREADS / width; i++, at += step) {
        bits run[CHUNK];
        if (width == 1)
            run[0] = at.x < lines && at.y < depth ? from[i * stride] : 0;
        else
            split_chunk(run, *(global const uint4 *)(from + i * stride));
        UNROLLED_FOR (int j = 0; j < width; j++)
            block[along_k ? at.x : at.x + j][along_k ? at.y + j : at.y] = run[j];
    }
}

/* Copies A to `a_start` and B to `b_start`, which count elements of the scratch buffer. An input whose start
 * is 0 is not copied. A copy's lines are contiguous, and padded to whole tiles. The first dimension of the
 * grid runs over the tiles of k, and then over the blocks of lines of A and of B. The second runs over the
 * batch. */
kernel GROUP_OF(PACK_THREADS) void pack(GEMM_ARGUMENTS, uint a_start, uint b_start)
{
    local bits block[PACK_LINES][PACK_PITCH];
    uint k_tiles = divide_up(size.K, TILE_K);
    uint a_lines = a_start ? divide_up(size.M, PACK_LINES) * PACK_LINES : 0;
    uint first_k = (uint)get_group_id(0) % k_tiles * TILE_K;
    uint first_line = (uint)get_group_id(0) / k_tiles * PACK_LINES;
    uint matrix = get_group_id(1);
    bool of_b = first_line >= a_lines;
    first_line -= of_b ? a_lines : 0;
    uint lines = of_b ? size.N : size.M;
    ulong4 layout = of_b ? b_layout : a_layout;
    if (matrix > 0 && layout.BATCH_STRIDE == 0)
        return;

    global const bits *from = (global const bits *)(of_b ? b : a) + line_start(layout, matrix, first_line) +
                              first_k * layout.K_STRIDE;
    bool aligned = (size_t)from % CHUNK_SIZE == 0 && max(layout.LINE_STRIDE, layout.K_STRIDE) % CHUNK == 0;
    if (aligned && lines - first_line >= PACK_LINES && size.K - first_k >= TILE_K)
        read_block(block, from, layout, PACK_LINES, TILE_K, CHUNK);
    else
        read_block(block, from, layout, lines - first_line, size.K - first_k, 1);
    barrier(CLK_LOCAL_MEM_FENCE);

    global bits *copy = (global bits *)scratch + (of_b ? b_start : a_start) + first_k;
    UNROLLED_FOR (int i = 0; i < PACK_LINES; i += PACK_THREADS / 8) {
        uint line = i + get_local_id(0) / 8;
        uint k = get_local_id(0) % 8 * CHUNK;
        uint4 chunk = join_chunk(block[line] + k);
        if (first_line + line < lines)
            *(global uint4 *)(copy + (matrix * lines + first_line + line) * k_tiles * TILE_K + k) = chunk;
    }
}

#endif
