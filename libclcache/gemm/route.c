#include "gemm/route.h"

#include "base/buffer.h"

#include <math.h>

/* In bytes: what the staged kernel copies at once, and what the GPU's cache hands out. */
enum { CHUNK = 16, SECTOR = 32 };

enum { MIN_SLICE_DEPTH = 32, MIN_SPLIT_DEPTH = 128, MAX_GROUPS_PER_UNIT = 12 };

gemm_route route_plain(size_t element_size)
{
    gemm_role role = element_size == sizeof(float)    ? ROLE_MEDIUM
                     : element_size == sizeof(double) ? ROLE_SMALL_DOUBLE
                                                      : ROLE_SMALL_HALF;
    return (gemm_route){role, .slices = 1};
}

/* The thin kernel reads A again for every four columns. Past this many, the estimate does not show what that
 * costs, so it takes only products that fit one wave. */
enum { MAX_THIN_COLUMNS = 16 };

size_t route_tiles(const gemm_variant *variant, const gemm_problem *problem)
{
    return divide_up(problem->m, variant->of[TILE_M]) * divide_up(problem->n, variant->of[TILE_N]) *
           problem->batch;
}

size_t route_alignment(const gemm_problem *problem, bool of_b)
{
    const gemm_operand *operand = of_b ? &problem->b : &problem->a;
    uint64_t line_stride = (of_b ? problem->n : problem->m) > 1 ? operand->line_stride : 0;
    uint64_t steps = operand->offset | (operand->k_stride != 1 ? operand->k_stride : line_stride) |
                     (problem->batch > 1 ? operand->batch_stride : 0);
    uint64_t bytes = steps * problem->element_size | operand->odd_start | SECTOR;
    return bytes & -bytes;
}

bool route_packs(gemm_route route, const gemm_problem *problem, bool of_b)
{
    return (of_b && gemm_roles[route.role].precision == CLCACHE_TF32) ||
           route_alignment(problem, of_b) < (route.realigned ? SECTOR : CHUNK);
}

/* Times in nanoseconds, fitted to an H100: for a launch, and for each byte that it moves. */
static const struct {
    double launch, byte;
} packing = {7800, 0.00044}, adding = {3400, 0.00035}, streaming = {0, 0.00018};

/* What a compute unit loses in copying a row that starts in the middle of a sector. */
static const double split_sector = 0.57;

typedef struct {
    double before; /* the first product */
    double step;   /* for one tile of k, in one work-group */
} route_times;

/* `problem` is as the kernel sees it. */
static route_times times_of(const gemm_variant *variant, gemm_route route, const gemm_problem *problem)
{
    const role_info *info = &gemm_roles[route.role];
    const uint32_t *of = variant->of;
    route_times times = {0, (double)of[TILE_M] * of[TILE_N] * of[TILE_K] / info->speed};
    size_t packed_lines = info->family == FAMILY_PACKED ? problem->m + problem->n : 0;
    for (int of_b = 0; info->family == FAMILY_STAGED && of_b < 2; of_b++) {
        size_t lines = of_b ? problem->n : problem->m;
        if (route_packs(route, problem, of_b))
            packed_lines += lines;
        else if (route_alignment(problem, of_b) < SECTOR)
            times.step += (double)smaller(lines, of[of_b ? TILE_N : TILE_M]) * split_sector;
    }
    /* Multiply-adds are a little slower where the rows of A's tile are lines. */
    if (info->family == FAMILY_STAGED && !role_on_tensor_cores(info) && problem->a.k_stride == 1)
        times.step *= 1.01;
    double bytes =
        (double)packed_lines * (double)problem->k * (double)(problem->batch * problem->element_size);
    if (packed_lines > 0)
        times.before = (packing.launch + packing.byte * bytes) * (route.role == ROLE_SPLIT ? 1.5 : 1);
    return times;
}

/* The time of two things that overlap, but not wholly: about the root of their summed squares. */
static double overlapped(double first, double second)
{
    double longer = first > second ? first : second;
    double shorter = first + second - longer;
    return longer > 0 ? longer + 0.43 * shorter * shorter / longer : 0;
}

/* Tries a route with each number of slices. A small product takes only microseconds, so this stops as soon as
 * more slices cannot win. */
static void consider(const gemm_profile *profile, const gemm_problem *problem, gemm_route route,
                     gemm_route *best)
{
    static const size_t slice_counts[] = {1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 20, 24, 32, 48, 64};
    const role_info *info = &gemm_roles[route.role];
    const gemm_variant *variant = &profile->variants[route.role];
    route_times times = times_of(variant, route, problem);
    if (times.before + info->wave >= best->time)
        return;

    size_t tiles = route_tiles(variant, problem);
    if (info->family == FAMILY_THIN && problem->n > MAX_THIN_COLUMNS &&
        tiles > info->resident * profile->compute_units)
        return;

    size_t steps = divide_up(problem->k, variant->of[TILE_K]);
    double storing = info->finish * variant->of[TILE_M] * variant->of[TILE_N];
    double batch = (double)problem->batch;
    double reading = streaming.byte * (double)((problem->m + problem->n) * problem->element_size) *
                     (double)problem->k * batch;
    double sums = (double)(problem->m * sum_size(problem->element_size)) * (double)problem->n * batch;
    double even = (double)tiles * (double)steps * times.step / (double)profile->compute_units;
    double least = times.before + info->wave + (even > reading ? even : reading);
    bool slices = variant_kernel(route.role, KERNEL_ADD_SLICES);

    for (size_t i = 0; i < (slices ? LENGTH(slice_counts) : 1); i++) {
        route.slices = slice_counts[i];
        double after = i == 0 ? 0 : adding.launch + adding.byte * (double)route.slices * sums;
        if (least + after >= best->time ||
            (i > 0 && (route.slices > steps || problem->k < route.slices * MIN_SLICE_DEPTH ||
                       tiles * route.slices > MAX_GROUPS_PER_UNIT * profile->compute_units)))
            return;

        size_t groups = divide_up(tiles * route.slices, profile->compute_units);
        double waves = (double)divide_up(groups, info->resident);
        double arithmetic =
            ((double)groups + waves * info->latency) * (double)divide_up(steps, route.slices) * times.step;
        route.time = times.before + overlapped(arithmetic, reading) + waves * info->wave +
                     (double)groups * storing + after;
        if (route.time < best->time)
            *best = route;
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
    *route = (gemm_route){.time = INFINITY};
    const gemm_problem seen[] = {*problem, problem_swapped(problem)};
    bool splits_sectors = route_alignment(problem, false) == CHUNK || route_alignment(problem, true) == CHUNK;
    for (gemm_role role = NUM_ROLES; role-- > 0;) {
        if (!profile_uses(profile, role) || !permitted(role, problem, precision))
            continue;
        gemm_family family = gemm_roles[role].family;
        if (family == FAMILY_CPU) {
            *route = (gemm_route){role, .slices = 1};
            return true;
        }
        for (int swapped = 0; swapped <= (family == FAMILY_THIN || family == FAMILY_STAGED); swapped++)
            for (int realigned = 0; realigned <= (family == FAMILY_STAGED && splits_sectors); realigned++)
                consider(profile, &seen[swapped], (gemm_route){role, 1, swapped, realigned, 0}, route);
    }
    return route->time < INFINITY;
}
