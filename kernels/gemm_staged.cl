/* Matrix product for NVIDIA's GPUs in every type, on the tensor cores or by multiply-adds.
 *
 * multiply() streams tiles from the caller's matrices through local memory, in chunks of 16 bytes. An input
 * that is not aligned for that is first copied by pack(). For TF32, B is always packed: the tensor cores read
 * it straight from local memory, so it must already be rounded and have contiguous lines.
 *
 *   TILE_K   the elements in 128 bytes
 *   STAGES   the pairs of tiles that local memory holds
 *   TENSOR   1: tensor cores, for halves, doubles, and floats as TF32; 0: multiply-adds, for floats
 *   PTX      the compute capability to write for: 80 or 90. Doubles need 90. 0 replaces the inline PTX with
 *            plain OpenCL C, so that Oclgrind can check the rest */
#include "gemm_repack.h"
#include "gemm_slices.h"

#define MAY_USE_WGMMA (TENSOR && ELEMENT_SIZE < 8 && PTX == 90)

#if MAY_USE_WGMMA
#include "gemm_wgmma.h"
#elif TENSOR
#include "gemm_mma.h"
#else
#include "gemm_staged_fma.h"
#endif

/* A work-item starts to read at its own first row or column. With PTX, gemm_mma.h has its own start. */
#if !(TENSOR && PTX)
INLINE reader reader_for(tile_form form)
{
    uint thread = get_local_id(0);
    return reader_at(form, form.of_b ? first_column(thread) : first_row(thread), 0);
}
#endif

#define ROW_FRAGMENTS (WORK_M / FRAGMENT_ROWS)

/* The copies into the free stage start a quarter of the way through the current one, when the burst of reads
 * that follows its barrier is over. */
#define FILL_AT (TILE_K / FRAGMENT_K * WORK_N / 16 * 4)

/* Where sum_in_steps() is only the fallback for wgmma, unrolling it is not worth the time that it takes to
 * compile. */
#if MAY_USE_WGMMA
#define UNROLL_STEPS _Pragma("unroll 1")
#else
#define UNROLL_STEPS _Pragma("unroll")
#endif

INLINE void read_rows(fragment to[ROW_FRAGMENTS], local const uchar *stage, reader in, const int k)
{
    UNROLLED_FOR (int i = 0; i < ROW_FRAGMENTS; i++)
        to[i] = read_fragment(stage, in, ROW_OF(i * FRAGMENT_ROWS), k);
}

/* Each fragment is read while the one before is multiplied, so the wait for a stage comes before the last
 * products of the previous stage. The caller has started to fill all stages but one. */
INLINE void sum_in_steps(real sums[WORK_M][WORK_N], local uchar *stages, copier a, copier b, int depth)
{
    reader of_a = reader_for(a.form);
    reader of_b = reader_for(b.form);
    local uchar *stage = stages;
    local uchar *spare = stages + (STAGES - 1) * STAGE_SIZE;
    AWAIT_COPIES(STAGES - 2);
    barrier(CLK_LOCAL_MEM_FENCE);
    fragment next_rows[ROW_FRAGMENTS];
    fragment next_columns = read_fragment(stages + A_SIZE, of_b, 0, 0);
    read_rows(next_rows, stages, of_a, 0);

    ROLLED_FOR (; depth > 0; depth -= TILE_K) {
        UNROLL_STEPS
        for (int k = 0; k < TILE_K; k += FRAGMENT_K) {
            fragment rows[ROW_FRAGMENTS];
            UNROLLED_FOR (int i = 0; i < ROW_FRAGMENTS; i++)
                rows[i] = next_rows[i];
            UNROLLED_FOR (int j = 0; j < WORK_N; j += 4) {
                fragment columns = next_columns;
                int next_j = (j + 4) % WORK_N;
                int next_k = next_j ? k : (k + FRAGMENT_K) % TILE_K;
                if (next_j == 0 && next_k == 0) {
                    AWAIT_COPIES(STAGES - 2);
                    barrier(CLK_LOCAL_MEM_FENCE);
                    spare = stage;
                    stage = next_stage(stages, stage);
                }
                next_columns = read_fragment(stage + A_SIZE, of_b, COLUMN_OF(next_j), next_k);
                if (next_j == 0)
                    read_rows(next_rows, stage, of_a, next_k);
                if (k / FRAGMENT_K * WORK_N + j == FILL_AT)
                    fill_stage(spare, &a, &b, depth - (STAGES - 1) * TILE_K);
                multiply_add(sums, j, rows, columns);
            }
        }
    }
}

INLINE void sum_tiles(real sums[WORK_M][WORK_N], local uchar *stages, copier a, copier b, int depth)
{
#if MAY_USE_WGMMA
    if (has_wgmma())
        sum_by_wgmma(sums, stages, a, b, depth);
    else
#endif
        sum_in_steps(sums, stages, a, b, depth);
}

INLINE copier with_form(copier share, const uint along_k)
{
    share.form.along_k = along_k;
    return share;
}

/* Where a tile's form decides which instructions read it, these two functions give each form its own copy of
 * the loop, in which the form is a constant. */
INLINE void sum_by_form_of_b(real sums[WORK_M][WORK_N], local uchar *stages, copier a, copier b, int depth)
{
#if ELEMENT_SIZE == 8 || AS_TF32
    sum_tiles(sums, stages, a, b, depth);
#else
    if (b.form.along_k)
        sum_tiles(sums, stages, a, with_form(b, 1), depth);
    else
        sum_tiles(sums, stages, a, with_form(b, 0), depth);
#endif
}

INLINE void sum_by_forms(real sums[WORK_M][WORK_N], local uchar *stages, copier a, copier b, int depth)
{
#if ELEMENT_SIZE != 4
    sum_by_form_of_b(sums, stages, a, b, depth);
#else
    if (a.form.along_k)
        sum_by_form_of_b(sums, stages, with_form(a, 1), b, depth);
    else
        sum_by_form_of_b(sums, stages, with_form(a, 0), b, depth);
#endif
}

/* The sums pass through local memory, so that neighbouring work-items write neighbouring addresses of C. The
 * padding keeps rows in different banks. `swapped` is a constant at each call. */
#define SUMS_SIZE ((TILE_M * TILE_N + 8 * TILE_M + 4 * TILE_N) * (int)sizeof(real))
INLINE void store_sums(real sums[WORK_M][WORK_N], local real *block, position tile, const output *to,
                       const bool swapped)
{
    uint width = swapped ? TILE_M : TILE_N;
    uint pitch = width + (swapped ? 4 : 8);
    uint thread = get_local_id(0);
    local real *mine = block + (swapped ? first_column(thread) * pitch + first_row(thread)
                                        : first_row(thread) * pitch + first_column(thread));
    UNROLLED_FOR (int i = 0; i < WORK_M; i++)
        UNROLLED_FOR (int j = 0; j < WORK_N; j += 2) {
            if (swapped) {
                mine[COLUMN_OF(j) * pitch + ROW_OF(i)] = sums[i][j];
                mine[COLUMN_OF(j + 1) * pitch + ROW_OF(i)] = sums[i][j + 1];
            } else {
                *(local real2 *)(mine + ROW_OF(i) * pitch + COLUMN_OF(j)) =
                    (real2)(sums[i][j], sums[i][j + 1]);
            }
        }
    barrier(CLK_LOCAL_MEM_FENCE);

    /* Each work-item takes the same four columns of every `spacing`-th row. */
    uint height = TILE_M * TILE_N / width;
    uint spacing = THREADS / (width / 4);
    uint2 in_tile = (uint2)(thread / (width / 4), thread % (width / 4) * 4);
    uint row = (swapped ? tile.column : tile.row) + in_tile.x;
    uint column = (swapped ? tile.row : tile.column) + in_tile.y;
    local const real *from = block + in_tile.x * pitch + in_tile.y;
    global element *c = to->c + row * to->c_stride + column;
    bool inside = row + height - spacing < to->rows && column + 4 <= to->columns;
    if (inside && !to->sliced && to->beta == 0 && aligned_for_4(c) && to->c_stride % 4 == 0) {
#pragma unroll 8
        for (uint i = 0; i < height; i += spacing)
            store4(c + i * to->c_stride, to->alpha * *(local const real4 *)(from + i * pitch));
    } else {
        ROLLED_FOR (uint i = 0; i < height && row + i < to->rows; i += spacing)
            put4(to, row + i, column, *(local const real4 *)(from + i * pitch));
    }
}

/* If `swapped` is set, A and B have changed places, as have m and n, and the result is stored transposed. */
kernel GROUP_OF(THREADS) void multiply(GEMM_ARGUMENTS, uint slice_depth, uint swapped)
{
    /* wgmma derives the permutation of a row's chunks from its address, which needs this alignment. */
    local uchar stages[STAGES * STAGE_SIZE > SUMS_SIZE ? STAGES * STAGE_SIZE : SUMS_SIZE]
        __attribute__((aligned(1024)));
    position tile = tile_position(size, get_group_id(0));
    uint first_k = get_group_id(1) * slice_depth;
    int depth = min(size.K - first_k, slice_depth);
    tile_form a_form = {false, a_layout.K_STRIDE == 1};
    tile_form b_form = {true, AS_TF32 ? 1 : b_layout.K_STRIDE == 1};
    copier a_share = copier_for(a_form, a, a_layout, tile.matrix, tile.row, size.M, first_k);
    copier b_share = copier_for(b_form, b, b_layout, tile.matrix, tile.column, size.N, first_k);

#if MAY_USE_WGMMA
    int filled = has_wgmma() ? FILLED : STAGES - 1;
#else
    int filled = STAGES - 1;
#endif
    ROLLED_FOR (int i = 0; i < filled; i++)
        fill_stage(stages + i * STAGE_SIZE, &a_share, &b_share, depth - i * TILE_K);

    real sums[WORK_M][WORK_N] = {{0}};
    sum_by_forms(sums, stages, a_share, b_share, depth);
    barrier(CLK_LOCAL_MEM_FENCE);

    output to = output_for(swapped ? size.yxzw : size, tile.matrix, alpha, beta, c, c_layout);
    to = sliced(to, tile, scratch);
    if (swapped)
        store_sums(sums, (local real *)stages, tile, &to, true);
    else
        store_sums(sums, (local real *)stages, tile, &to, false);
}
