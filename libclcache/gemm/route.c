#include "gemm/route.h"

#include <math.h>

enum { MAX_SLICES = 64, MIN_SLICE_DEPTH = 32, MIN_SPLIT_DEPTH = 128 };

size_t route_tiles(const gemm_variant *variant, const gemm_problem *problem)
{
    return divide_up(problem->m, variant->of[TILE_M]) * divide_up(problem->n, variant->of[TILE_N]) *
           problem->batch;
}

/* In nanoseconds, less the first launch. The constants are a fit to 100 shapes on an H100. */
static double estimate(const gemm_profile *profile, const gemm_problem *problem, gemm_route route)
{
    const role_info *info = &gemm_roles[route.role];
    const gemm_variant *variant = &profile->variants[route.role];
    double groups = (double)divide_up(route_tiles(variant, problem) * route.slices, profile->compute_units);
    double depth = (double)divide_up(problem->k, route.slices);
    double per_element = (groups + info->latency) * depth / info->speed + groups * 0.13;
    double time = per_element * variant->of[TILE_M] * variant->of[TILE_N];

    /* A second launch, and a pass over memory. */
    double batch = (double)problem->batch;
    if (route.slices > 1)
        time += 3250 + 0.00175 * (double)(route.slices * problem->m * problem->n) * batch;
    if (info->family == FAMILY_PACKED)
        time += (7250 + 0.0025 * (double)(problem->m + problem->n) * (double)problem->k * batch) *
                (route.role == ROLE_SPLIT ? 1.5 : 1);
    return time;
}

static bool permitted(gemm_role role, const gemm_problem *problem, clcache_precision precision)
{
    if (gemm_roles[role].element_size != problem->element_size)
        return false;
    if (role == ROLE_TF32 && precision != CLCACHE_TF32)
        return false;
    /* A short sum in FP32 is more accurate than two parts are. */
    if (role == ROLE_SPLIT && (precision != CLCACHE_SPLIT || problem->k < MIN_SPLIT_DEPTH))
        return false;
    return gemm_roles[role].family != FAMILY_PACKED || problem->k > 0;
}

bool route_choose(const gemm_profile *profile, const gemm_problem *problem, clcache_precision precision,
                  gemm_route *route)
{
    double best = INFINITY;
    for (gemm_role role = 0; role < NUM_ROLES; role++) {
        if (!profile_uses(profile, role) || !permitted(role, problem, precision))
            continue;
        gemm_family family = gemm_roles[role].family;
        size_t tiles = route_tiles(&profile->variants[role], problem);
        for (size_t slices = 1; slices <= MAX_SLICES; slices += 1 + slices / 8) {
            if (slices > 1 && (family != FAMILY_TILED || problem->k / slices < MIN_SLICE_DEPTH ||
                               tiles * slices > 16 * profile->compute_units))
                break;
            gemm_route candidate = {role, slices};
            double time = family == FAMILY_CPU ? 0 : estimate(profile, problem, candidate);
            if (time < best) {
                best = time;
                *route = candidate;
            }
        }
    }
    return best < INFINITY;
}

void route_parts(const gemm_profile *profile, gemm_role role, const gemm_problem *problem, size_t *rows,
                 size_t *columns)
{
    /* Costs are in multiply-adds: packing a column of B is worth some 24 rows, and reading a row of A 8
     * columns. Below about 64 x 64 x 64 for each, waking another core takes longer than the work. */
    const uint32_t *of = profile->variants[role].of;
    double work =
        (double)problem->m * (double)problem->n * (double)(problem->k + 16) * (double)problem->batch;
    size_t cores =
        work < 262144.0 * (double)profile->compute_units ? (size_t)(work / 262144) : profile->compute_units;
    cores = cores ? cores : 1;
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
                *rows = height;
                *columns = width;
            }
        }
    }

    /* A wide share is cut into tiles, evenly. A core that is done early then takes some of another's. */
    *columns = round_up(divide_up(*columns, divide_up(*columns, of[TILE_N])), of[WIDTH]);
}
