#include "gemm/partition.h"

#include <math.h>

/* Below this many multiply-adds, waking another core takes longer than the work. */
enum { LEAST_WORK = 64 * 64 * 64 };

/* In columns. A narrower strip would read the rows of A too often for the arithmetic that they feed. */
enum { NARROWEST_STRIP = 64 };

/* Finds the fastest way to give each core an equal share of C. The cost counts multiply-adds: packing a
 * column of B takes as long as about 24 more rows would, and reading a row of A as long as 8 more columns. */
static gemm_partition even_shares(const uint32_t *of, const gemm_problem *problem, size_t cores)
{
    gemm_partition shares = {1, 1, cores};
    double best = INFINITY;
    for (size_t down = 1; down <= cores; down++) {
        const size_t choices[] = {divide_up(cores, down * problem->batch), cores / down};
        for (size_t i = 0; i < 2; i++) {
            size_t height = round_up(divide_up(problem->m, down), of[WORK_M]);
            size_t width = round_up(divide_up(problem->n, choices[i]), of[WIDTH]);
            size_t parts = divide_up(problem->m, height) * divide_up(problem->n, width) * problem->batch;
            double cost = (double)divide_up(parts, cores) * (double)(height + 24) * (double)(width + 8);
            if (cost < best) {
                best = cost;
                shares = (gemm_partition){height, width, smaller(parts, cores)};
            }
        }
    }
    return shares;
}

/* Cuts `length` into as few equal pieces as possible, each a multiple of `unit` and no longer than `most`.
 * Returns the length of a piece. */
static size_t even_piece(size_t length, size_t most, size_t unit)
{
    return round_up(divide_up(length, divide_up(length, most / unit * unit)), unit);
}

gemm_partition partition_choose(const gemm_profile *profile, gemm_role role, const gemm_problem *problem)
{
    const uint32_t *of = profile->configs[role].of;
    double work =
        (double)problem->m * (double)problem->n * (double)(problem->k + 16) * (double)problem->batch;
    size_t cores = work < LEAST_WORK * (double)profile->compute_units ? (size_t)(work / LEAST_WORK)
                                                                      : profile->compute_units;
    gemm_partition parts = even_shares(of, problem, cores ? cores : 1);

    /* Cores run at uneven speeds, so each share is cut into parts that another core can take over. Narrow
     * strips cost little extra, unless A has to be packed again for each of them. */
    bool packs_a = problem->a.k_stride != 1 || problem->element_size == sizeof(cl_half);
    size_t widest = of[TILE_N];
    if (parts.cores > 1 && !packs_a)
        widest = smaller(
            widest, larger(round_up(parts.columns / 4, of[WORK_N]), round_up(NARROWEST_STRIP, of[WORK_N])));

    /* If a core can hold a strip of B for all of k, it packs the strip once for any number of parts, so the
     * parts can have few rows. */
    size_t held = (size_t)of[TILE_N] * of[TILE_K] / larger(problem->k, 1) / of[WORK_N] * of[WORK_N];
    if (parts.cores > 1 && held >= smaller(widest, packs_a ? of[TILE_N] / 2 : NARROWEST_STRIP)) {
        parts.columns = even_piece(round_up(parts.columns, of[WORK_N]), smaller(widest, held), of[WORK_N]);
        size_t rows = divide_up(LEAST_WORK, parts.columns * (problem->k + 16));
        parts.rows = round_up(rows, of[WORK_M] * (problem->a.k_stride == 1 ? 4U : 8U));
    } else {
        parts.columns = even_piece(parts.columns, widest, of[WIDTH]);
    }

    /* A product of halves keeps a part's FP32 sums in the core's scratch space, after the packed tiles. */
    size_t room = MAX_CORE_SCRATCH / sizeof(float) - config_tile_elements(&profile->configs[role]);
    if (problem->element_size == sizeof(cl_half))
        parts.rows = even_piece(parts.rows, room / of[TILE_N], of[WORK_M]);
    return parts;
}
