/* Matrix product for any GPU, straight from the caller's matrices.
 *
 * Local memory has room for two tiles of each input, so that the next is fetched while one is multiplied. */
#include "gemm_fma.h"
#include "gemm_slices.h"
#include "gemm_store.h"

/* A work-item fetches one value of k, from lines that lie this far apart. */
#define SPACING (THREADS / TILE_K)

/* Rows are padded by four, so that work-items with different k write to different banks. */
#define A_PITCH (TILE_M + 4)
#define B_PITCH (TILE_N + 4)

/* A work-item's share in the fetching of one operand. */
typedef struct {
    global const element *next;
    ulong line_step, k_step;
    uint line, k; /* within the tile */
    int lines_left;
} fetcher;

INLINE fetcher fetcher_for(global const element *data, ulong4 layout, uint matrix, uint first_line,
                           uint lines, uint first_k)
{
    /* Neighbouring work-items take neighbouring addresses, whichever way the matrix lies. */
    uint thread = get_local_id(0);
    uint line = layout.K_STRIDE == 1 ? thread / TILE_K : thread % SPACING;
    uint k = layout.K_STRIDE == 1 ? thread % TILE_K : thread / SPACING;
    fetcher share = {data + line_start(layout, matrix, first_line + line) + (first_k + k) * layout.K_STRIDE,
                     SPACING * layout.LINE_STRIDE,
                     TILE_K * layout.K_STRIDE,
                     line,
                     k,
                     (int)(lines - first_line - line)};
    return share;
}

INLINE void fetch(real *values, const int count, fetcher *share, int k_left)
{
    int lines_left = (int)share->k < k_left ? share->lines_left : 0;
    UNROLLED_FOR (int i = 0; i < count; i++)
        values[i] = i * SPACING < lines_left ? LOAD(share->next + i * share->line_step) : 0;
    share->next += share->k_step;
}

INLINE void deposit(local real *tile, uint pitch, const real *values, const int count, const fetcher *share)
{
    UNROLLED_FOR (int i = 0; i < count; i++)
        tile[share->k * pitch + share->line + i * SPACING] = values[i];
}

/* With a `product_id` other than 0, this is the fallback for split precision. It then runs only if pack() of
 * gemm_packed.cl has written that id to the scratch buffer. */
kernel GROUP_OF(THREADS) void multiply(GEMM_ARGUMENTS, uint slice_depth, uint product_id)
{
    local real a_tiles[2][TILE_K * A_PITCH] __attribute__((aligned(32)));
    local real b_tiles[2][TILE_K * B_PITCH] __attribute__((aligned(32)));
    if (product_id != 0 && *(global const uint *)scratch != product_id)
        return;

    position tile = tile_position(size, get_group_id(0));
    uint first_k = get_group_id(1) * slice_depth;
    int k_left = min(size.K - first_k, slice_depth);
    fetcher a_share = fetcher_for(a, a_layout, tile.matrix, tile.row, size.M, first_k);
    fetcher b_share = fetcher_for(b, b_layout, tile.matrix, tile.column, size.N, first_k);
    real a_values[TILE_M / SPACING];
    real b_values[TILE_N / SPACING];
    real sums[WORK_M][WORK_N] = {{0}};

    fetch(a_values, TILE_M / SPACING, &a_share, k_left);
    fetch(b_values, TILE_N / SPACING, &b_share, k_left);
    for (uint set = 0; k_left > 0; set ^= 1) {
        deposit(a_tiles[set], A_PITCH, a_values, TILE_M / SPACING, &a_share);
        deposit(b_tiles[set], B_PITCH, b_values, TILE_N / SPACING, &b_share);
        k_left -= TILE_K;
        fetch(a_values, TILE_M / SPACING, &a_share, k_left);
        fetch(b_values, TILE_N / SPACING, &b_share, k_left);
        barrier(CLK_LOCAL_MEM_FENCE);
        UNROLLED_FOR (int k = 0; k < TILE_K; k++) {
            fragments in;
            read_fragments(&in, a_tiles[set] + k * A_PITCH, b_tiles[set] + k * B_PITCH, get_local_id(0));
            accumulate(sums, &in);
        }
    }

    store_sums(sums, tile, sliced(output_for(size, tile.matrix, alpha, beta, c, c_layout), tile, scratch));
}
