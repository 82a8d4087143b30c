#include "gemm/route.h"

#include "base/buffer.h"

#include <math.h>

enum { MIN_SLICE_DEPTH = 32, MIN_SPLIT_DEPTH = 128, MAX_GROUPS_PER_UNIT = 12 };

gemm_route route_plain(size_t element_size)
{
    gemm_role role = element_size == sizeof(float)    ? ROLE_MEDIUM
                     : element_size == sizeof(double) ? ROLE_SMALL_DOUBLE
                                                      : ROLE_SMALL_HALF;
    return (gemm_route){role, 1, false};
}

size_t route_tiles(const gemm_variant *variant, const gemm_problem *problem)
{
    return divide_up(problem->m, variant->of[TILE_M]) * divide_up(problem->n, variant->of[TILE_N]) *
           problem->batch;
}

bool route_packs(gemm_role role, const gemm_problem *problem, bool of_b)
{
    const gemm_operand *operand = of_b ? &problem->b : &problem->a;
    uint64_t row_stride = operand->k_stride != 1                 ? operand->k_stride
                          : (of_b ? problem->n : problem->m) > 1 ? operand->line_stride
                                                                 : 0;
    uint64_t steps = operand->offset | row_stride | (problem->batch > 1 ? operand->batch_stride : 0);
    return (of_b && gemm_roles[role].precision == CLCACHE_TF32) || operand->odd_start ||
           steps * problem->element_size % 16 != 0;
}

/* Times in nanoseconds, fitted to an H100: for a launch, and for each byte that it moves. */
static const struct {
    double launch, byte;
} packing = {6100, 0.00048}, adding = {2700, 0.00039}, streaming = {0, 0.00016};

/* The time that packing takes, for the problem as the kernel sees it. */
static double packing_time(gemm_role role, const gemm_problem *problem)
{
    size_t lines = 0;
    if (gemm_roles[role].family == FAMILY_PACKED)
        lines = problem->m + problem->n;
    if (gemm_roles[role].family == FAMILY_STAGED)
        lines =
            problem->m * route_packs(role, problem, false) + problem->n * route_packs(role, problem, true);
    double bytes = (double)lines * (double)problem->k * (double)(problem->batch * problem->element_size);
    return lines == 0 ? 0 : (packing.launch + packing.byte * bytes) * (role == ROLE_SPLIT ? 1.5 : 1);
}

typedef struct {
    gemm_route route;
    double time;
} choice;

/* Tries a role with each number of slices. A small product takes only microseconds, so this stops as soon as
 * more slices cannot win. */
static void consider(const gemm_profile *profile, const gemm_problem *problem, gemm_route route, choice *best)
{
    static const size_t slice_counts[] = {1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 20, 24, 32, 48, 64};
    const role_info *info = &gemm_roles[route.role];
    const gemm_variant *variant = &profile->variants[route.role];
    size_t tiles = route_tiles(variant, problem);
    double area = (double)variant->of[TILE_M] * variant->of[TILE_N];
    double tile_time = area * variant->of[TILE_K] / info->speed;
    size_t steps = divide_up(problem->k, variant->of[TILE_K]);
    double size = (double)(problem->batch * problem->element_size);
    double reading = streaming.byte * (double)(problem->m + problem->n) * (double)problem->k * size;
    double sums =
        (double)problem->m * (double)problem->n * (double)(problem->batch * sum_size(problem->element_size));
    double before = info->start + packing_time(route.role, problem);
    double least = fmax(reading, (double)tiles * (double)steps * tile_time / (double)profile->compute_units);

    for (size_t i = 0; i < LENGTH(slice_counts); i++) {
        route.slices = slice_counts[i];
        double after = i == 0 ? 0 : adding.launch + adding.byte * (double)route.slices * sums;
        if (before + least + after >= best->time ||
            (i > 0 && (!variant_kernel(route.role, KERNEL_ADD_SLICES) || route.slices > steps ||
                       problem->k < route.slices * MIN_SLICE_DEPTH ||
                       tiles * route.slices > MAX_GROUPS_PER_UNIT * profile->compute_units)))
            return;

        /* Arithmetic and reading overlap, but not wholly. */
        double groups = (double)divide_up(tiles * route.slices, profile->compute_units);
        double arithmetic = (groups + info->latency) * (double)divide_up(steps, route.slices) * tile_time;
        double time =
            before + sqrt(arithmetic * arithmetic + reading * reading) + groups * area * info->finish + after;
        if (time < best->time)
            *best = (choice){route, time};
    }
}

static bool permitted(gemm_role role, const gemm_problem *problem, clcache_precision precision)
{
    if (gemm_roles[role].element_size != problem->element_size)
        return false;
    if (gemm_roles[role].precision != CLCACHE_FP32 && gemm_roles[role].precision != precision)
        return false;
    /* A short sum in FP32 is more accurate than two parts are. */
    if (role == ROLE_SPLIT && problem->k < MIN_SPLIT_DEPTH)
        return false;
    return !variant_kernel(role, KERNEL_PACK) || problem->k > 0;
}

bool route_choose(const gemm_profile *profile, const gemm_problem *problem, clcache_precision precision,
                  gemm_route *route)
{
    choice best = {.time = INFINITY};
    gemm_problem swapped = problem_swapped(problem);
    for (gemm_role role = NUM_ROLES; role-- > 0;) {
        if (!profile_uses(profile, role) || !permitted(role, problem, precision))
            continue;
        gemm_family family = gemm_roles[role].family;
        if (family == FAMILY_CPU)
            best = (choice){{role, 1, false}, 0};
        else
            consider(profile, problem, (gemm_route){role, 1, false}, &best);
        if (family == FAMILY_THIN || family == FAMILY_STAGED)
            consider(profile, &swapped, (gemm_route){role, 1, true}, &best);
    }
    *route = best.route;
    return best.time < INFINITY;
}
