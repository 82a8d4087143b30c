#include "gemm/plan.h"

#include "base/buffer.h"

#include <string.h>

/* A cut costs a launch, in nanoseconds, and must gain more than the estimates err. Smaller tiles than these,
 * and more for each compute unit, leave too little idle. */
enum { CUT_TIME = 4000, LEAST_TILE = 128 * 64, MOST_TILES_PER_UNIT = 16 };
static const double least_gain = 1.06;

/* The most rows, or else columns, whose tiles the compute units can share evenly; 0 where no cut helps. */
static size_t even_length(const gemm_profile *profile, gemm_role role, const gemm_problem *problem,
                          bool columns)
{
    const uint32_t *of = profile->variants[role].of;
    if (gemm_roles[role].element_size != problem->element_size || !variant_kernel(role, KERNEL_PACK) ||
        of[TILE_M] * of[TILE_N] < LEAST_TILE || problem->batch > 1)
        return 0;
    size_t whole = columns ? problem->n : problem->m;
    size_t across = divide_up(columns ? problem->m : problem->n, of[TILE_N]);
    size_t per_unit = divide_up(whole, of[TILE_M]) * across / profile->compute_units;
    size_t length = per_unit * profile->compute_units / across * of[TILE_M];
    return per_unit <= MOST_TILES_PER_UNIT && length < whole ? length : 0;
}

static bool make_plan(const gemm_profile *profile, const gemm_problem *problem, clcache_precision precision,
                      gemm_plan *plan)
{
    *plan = (gemm_plan){0};
    if (!route_choose(profile, problem, precision, &plan->first))
        return false;

    double best = plan->first.time / least_gain;
    for (gemm_role role = 0; role < NUM_ROLES; role++) {
        for (int columns = 0; columns < 2; columns++) {
            gemm_plan cut = {.length = even_length(profile, role, problem, columns), .columns = columns};
            if (cut.length == 0)
                continue;
            gemm_problem first;
            gemm_problem rest;
            problem_cut(problem, columns, cut.length, &first, &rest);
            route_choose(profile, &first, precision, &cut.first);
            route_choose(profile, &rest, precision, &cut.rest);
            double time = cut.first.time + cut.rest.time + CUT_TIME;
            if (time < best) {
                best = time;
                *plan = cut;
            }
        }
    }
    return true;
}

bool plan_choose(plan_memory *memory, const gemm_profile *profile, const gemm_problem *problem,
                 clcache_precision precision, gemm_plan *plan)
{
    const size_t properties[LENGTH(memory->recent[0].properties)] = {problem->m,
                                                                     problem->n,
                                                                     problem->k,
                                                                     problem->batch,
                                                                     problem->element_size,
                                                                     precision,
                                                                     route_alignment(problem, false),
                                                                     route_alignment(problem, true),
                                                                     problem->a.k_stride == 1,
                                                                     problem->b.k_stride == 1};
    for (size_t i = 0; i < LENGTH(memory->recent); i++) {
        if (memcmp(memory->recent[i].properties, properties, sizeof properties) == 0) {
            *plan = memory->recent[i].plan;
            return true;
        }
    }
    if (!make_plan(profile, problem, precision, plan))
        return false;
    size_t oldest = memory->count++ % LENGTH(memory->recent);
    memcpy(memory->recent[oldest].properties, properties, sizeof properties);
    memory->recent[oldest].plan = *plan;
    return true;
}
