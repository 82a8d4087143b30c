#include "gemm/plan.h"

#include "base/buffer.h"

#include <string.h>

/* A cut costs one more launch, of CUT_TIME nanoseconds. Its gain must exceed the error of the estimates. */
enum { CUT_TIME = 4000 };
static const double least_gain = 1.06;

/* With smaller tiles, or more of them for each compute unit, the last wave wastes too little to be cut. */
enum { LEAST_TILE = 128 * 64, MOST_TILES_PER_UNIT = 16 };

/* The most lines of an input whose tiles the compute units can share evenly, or 0 if no cut helps. */
static size_t even_length(const gemm_profile *profile, gemm_role role, const gemm_problem *problem,
                          gemm_input input)
{
    const uint32_t *of = profile->configs[role].of;
    if (gemm_roles[role].element_size != problem->element_size || !role_kernel(role, KERNEL_PACK) ||
        of[TILE_M] * of[TILE_N] < LEAST_TILE || problem->batch > 1)
        return 0;
    size_t whole = problem_lines(problem, input);
    size_t across = divide_up(input == INPUT_A ? problem->n : problem->m, of[TILE_N]);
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
        for (gemm_input input = 0; input < NUM_INPUTS; input++) {
            gemm_plan cut = {.length = even_length(profile, role, problem, input), .cut = input};
            if (cut.length == 0)
                continue;
            gemm_problem first;
            gemm_problem rest;
            problem_cut(problem, input, cut.length, &first, &rest);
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

bool plan_choose(plan_cache *cache, const gemm_profile *profile, const gemm_problem *problem,
                 clcache_precision precision, gemm_plan *plan)
{
    const size_t key[LENGTH(cache->recent[0].key)] = {problem->m,
                                                      problem->n,
                                                      problem->k,
                                                      problem->batch,
                                                      problem->element_size,
                                                      precision,
                                                      problem_alignment(problem, INPUT_A),
                                                      problem_alignment(problem, INPUT_B),
                                                      problem->a.k_stride == 1,
                                                      problem->b.k_stride == 1};
    for (size_t i = 0; i < LENGTH(cache->recent); i++) {
        if (memcmp(cache->recent[i].key, key, sizeof key) == 0) {
            *plan = cache->recent[i].plan;
            return true;
        }
    }
    if (!make_plan(profile, problem, precision, plan))
        return false;
    size_t oldest = cache->count++ % LENGTH(cache->recent);
    memcpy(cache->recent[oldest].key, key, sizeof key);
    cache->recent[oldest].plan = *plan;
    return true;
}
