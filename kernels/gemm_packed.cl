/* Matrix product for large matrices on NVIDIA's GPUs, from compute capability 8.0 on.
 *
 * pack() copies A and B into the scratch buffer, padded and in the order in which multiply() reads them.
 * multiply() then needs no bounds checks, and streams STAGES tiles at a time into local memory.
 *
 *   STAGES   the pairs of tiles that local memory holds
 *   TENSOR   0: multiply-adds in FP32; 1: tensor cores
 *   PARTS    the TF32 values that stand for one input: 1, or 2 for split precision
 *   AHEAD    1 reads the inputs of a step from local memory while the step before is multiplied
 *   PTX      0 replaces the inline PTX with plain OpenCL C, so that Oclgrind can check the rest */
#if TENSOR
#include "gemm_tf32.h"
#else
#include "gemm_fma.h"
#endif
#include "gemm_nvidia.h"
#include "gemm_store.h"

/* A work-group packs PACK_LINES lines by PACK_K values of k. Packed lines are padded to a multiple of
 * PACK_K. */
#define PACK_K 32

/* Where a tile of lines starts in the scratch buffer: all of A's come first, then all of B's. */
INLINE ulong packed_start(uint4 size, bool of_b, uint matrix, uint first_line)
{
    ulong a_lines = divide_up(size.M, TILE_M) * TILE_M;
    ulong b_lines = divide_up(size.N, TILE_N) * TILE_N;
    ulong before = of_b ? size.BATCH * a_lines + matrix * b_lines : matrix * a_lines;
    return SCRATCH_HEADER + (before + first_line) * divide_up(size.K, PACK_K) * PACK_K * PARTS;
}

/* Whether split precision is as accurate as FP32 for these values. It is not if a remainder, or a product of
 * two parts, could underflow or overflow. */
INLINE bool splits_well(float4 value)
{
    return all(value == 0 || (fabs(value) >= 0x1p-50f && fabs(value) <= 0x1p50f));
}

/* Collects one float4 of the packed copy. `index` counts those that hold the block's 8 values of k from `k`
 * on. */
INLINE float4 gather(local const float block[PACK_K][PACK_LINES + 1], uint k, uint index, bool of_b)
{
#if TENSOR
    uint group = index % 32 / 4;
    uint line = index / 32 * 16 + (of_b ? group / 2 * 4 + group % 2 : group);
    uint other = line + (of_b ? 2 : 8);
    k += index % 4;
    float4 value = (float4)(block[k][line], block[k][other], block[k + 4][line], block[k + 4][other]);
    return of_b ? value.xzyw : value;
#else
    local const float *lines = block[k + index / (PACK_LINES / 4)] + index % (PACK_LINES / 4) * 4;
    return (float4)(lines[0], lines[1], lines[2], lines[3]);
#endif
}

/* The first dimension of the grid runs over the blocks of k, and then over the blocks of lines of A and of B.
 * The second runs over the batch.
 *
 * If an input does not split well, this writes `product_id` to the start of the scratch buffer. multiply()
 * then does nothing, and gemm_tiled.cl computes the product. */
kernel GROUP_OF(PACK_THREADS) void pack(GEMM_ARGUMENTS, uint product_id)
{
    local float block[PACK_K][PACK_LINES + 1];
    uint k_blocks = divide_up(size.K, PACK_K);
    uint a_lines = divide_up(size.M, TILE_M) * TILE_M;
    uint first_k = (uint)get_group_id(0) % k_blocks * PACK_K;
    uint first_line = (uint)get_group_id(0) / k_blocks * PACK_LINES;
    uint matrix = get_group_id(1);
    uint thread = get_local_id(0);
    bool of_b = first_line >= a_lines;
    first_line -= of_b ? a_lines : 0;

    /* Neighbouring work-items take neighbouring addresses, whichever way the matrix lies. */
    ulong4 layout = of_b ? b_layout : a_layout;
    uint spacing = PACK_THREADS / PACK_K;
    uint line = layout.K_STRIDE == 1 ? thread / PACK_K : thread % spacing;
    uint k = layout.K_STRIDE == 1 ? thread % PACK_K : thread / spacing;
    uint lines = first_k + k >= size.K ? 0 : of_b ? size.N : size.M;
    global const float *from =
        (of_b ? b : a) + line_start(layout, matrix, first_line + line) + (first_k + k) * layout.K_STRIDE;
    UNROLLED_FOR (uint i = 0; i < PACK_LINES; i += spacing)
        block[k][line + i] = first_line + line + i < lines ? from[i * layout.LINE_STRIDE] : 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    uint tile = of_b ? TILE_N : TILE_M;
    uint in_tile = of_b ? first_line % TILE_N : first_line % TILE_M;
    global float *packed = scratch + packed_start(size, of_b, matrix, first_line - in_tile);
    UNROLLED_FOR (uint round = 0; round < PACK_K * PACK_LINES / 4; round += PACK_THREADS) {
        uint index = (round + thread) % (2 * PACK_LINES);
        uint step = (round + thread) / (2 * PACK_LINES) * 8;
        float4 value = gather(block, step, index, of_b);
        global float4 *to = (global float4 *)(packed + (ulong)(first_k + step) * tile * PARTS);
#if TENSOR
        to += in_tile * 2 + index;
        *to = to_tf32(value);
#else
        to[index / (PACK_LINES / 4) * (tile / 4) + in_tile / 4 + index % (PACK_LINES / 4)] = value;
#endif
#if PARTS == 2
        to[tile * 2] = to_tf32(value - to_tf32(value));
        if (!splits_well(value) && atomic_or((global uint *)scratch, 0) != product_id)
            atomic_xchg((global uint *)scratch, product_id);
#endif
    }
}

#define A_STAGE (TILE_M * TILE_K * PARTS)
#define B_STAGE (TILE_N * TILE_K * PARTS)
#define STAGE (A_STAGE + B_STAGE)
#define STEPS (TILE_K / STEP_K)

/* The work-group starts to copy `count` floats. */
INLINE void copy(local float *to, global const float *from, const int count)
{
    UNROLLED_FOR (int i = 0; i < count; i += 4 * THREADS) {
#if PTX
        __asm__ volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"((uint)(size_t)(to + i)),
                         "l"(from + i)
                         : "memory");
#else
        *(local float4 *)(to + i) = *(global const float4 *)(from + i);
#endif
    }
}

/* Starts to fill a stage with the next tile, if there is one. */
INLINE void fill(local float *stage, global const float **a, global const float **b, bool more)
{
    if (more) {
        copy(stage + 4 * get_local_id(0), *a, A_STAGE);
        copy(stage + 4 * get_local_id(0) + A_STAGE, *b, B_STAGE);
    }
    *a += A_STAGE;
    *b += B_STAGE;
    COMMIT_COPIES();
}

/* Waits until all work-items have read the current stage, and the next stage has arrived. */
INLINE void await_stage(void)
{
    AWAIT_COPIES(STAGES - 2);
    barrier(CLK_LOCAL_MEM_FENCE);
}

INLINE void read_step(fragments *to, local const float *stage, int step)
{
    read_fragments(to, stage + step * (A_STAGE / STEPS), stage + A_STAGE + step * (B_STAGE / STEPS),
                   get_local_id(0));
}

kernel GROUP_OF(THREADS) void multiply(GEMM_ARGUMENTS, uint product_id)
{
    /* NVIDIA's driver puts a word of its own at the start of local memory. Without this alignment, the copies
     * run at half speed. */
    local float stages[STAGES * STAGE] __attribute__((aligned(128)));
    if (PARTS == 2 && *(global const uint *)scratch == product_id)
        return;

    position tile = tile_position(size, get_group_id(0));
    global const float *next_a =
        scratch + packed_start(size, false, tile.matrix, tile.row) + 4 * get_local_id(0);
    global const float *next_b =
        scratch + packed_start(size, true, tile.matrix, tile.column) + 4 * get_local_id(0);
    int tiles = divide_up(size.K, TILE_K);
    UNROLLED_FOR (int i = 0; i < STAGES - 1; i++)
        fill(stages + i * STAGE, &next_a, &next_b, i < tiles);
    await_stage();
    fill(stages + (STAGES - 1) * STAGE, &next_a, &next_b, STAGES - 1 < tiles);

    float sums[WORK_M][WORK_N] = {{0}};
    uint stage = 0;
#if AHEAD
    fragments next;
    read_step(&next, stages, 0);
#endif
    ROLLED_FOR (; tiles > 0; tiles--) {
        UNROLLED_FOR (int step = 0; step < STEPS; step++) {
#if AHEAD
            fragments in = next;
#else
            fragments in;
            read_step(&in, stages + stage, step);
#endif
            if (step == STEPS - 1) {
                await_stage();
                fill(stages + stage, &next_a, &next_b, tiles > STAGES);
                stage = stage == (STAGES - 1) * STAGE ? 0 : stage + STAGE;
            }
#if AHEAD
            read_step(&next, stages + stage, (step + 1) % STEPS);
#endif
            accumulate(sums, &in);
        }
    }
    store_sums(sums, tile, output_for(size, tile.matrix, alpha, beta, c, c_layout));
}
