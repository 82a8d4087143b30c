#include "gemm/route.h"

#include "base/buffer.h"

#include <math.h>

/* A slice covers at least MIN_SLICE_DEPTH of k, and slicing gives a compute unit at most MAX_GROUPS_PER_UNIT
 * work-groups. */
enum { MIN_SLICE_DEPTH = 32, MAX_GROUPS_PER_UNIT = 12 };

/* Below this k, FP32 is more accurate than split precision. */
enum { MIN_SPLIT_DEPTH = 128 };

gemm_route route_fallback(size_t element_size)
{
    gemm_role role = element_size == sizeof(float)    ? ROLE_MEDIUM
                     : element_size == sizeof(double) ? ROLE_SMALL_DOUBLE
                                                      : ROLE_SMALL_HALF;
    return (gemm_route){role, .slices = 1};
}

/* The thin family reads A again for every four columns of B. Past this many columns the estimate misses that
 * cost, so the family then takes only products that fit in one wave. */
enum { MAX_THIN_COLUMNS = 16 };

size_t route_tiles(const gemm_config *config, const gemm_problem *problem)
{
    return divide_up(problem->m, config->of[TILE_M]) * divide_up(problem->n, config->of[TILE_N]) *
           problem->batch;
}

bool route_packs(gemm_route route, const gemm_problem *problem, gemm_input input)
{
    return (input == INPUT_B && gemm_roles[route.role].precision == CLCACHE_TF32) ||
           problem_alignment(problem, input) < (route.realigned ? SECTOR : CHUNK);
}

/* The costs of pack(), of add_slices() and of reading the inputs once: nanoseconds for the launch, and for
 * each byte that is moved. Like all times here, they are fitted to an H100. */
static const struct {
    double launch, byte;
} packing = {7800, 0.00044}, adding = {3400, 0.00035}, streaming = {0, 0.00018};

/* The extra nanoseconds that a compute unit takes to copy a row that starts in the middle of a sector. */
static const double unaligned_row_time = 0.57;

typedef struct {
    double packing; /* for pack(), which runs before multiply() */
    double step;    /* for one work-group to multiply one tile of A by one of B */
} route_times;

/* For a swapped route, `problem` is swapped already. */
static route_times times_of(const gemm_config *config, gemm_route route, const gemm_problem *problem)
{
    const role_info *info = &gemm_roles[route.role];
    const uint32_t *of = config->of;
    route_times times = {0, (double)of[TILE_M] * of[TILE_N] * of[TILE_K] / info->speed};
    size_t packed_lines = info->family == FAMILY_PACKED ? problem->m + problem->n : 0;
    for (gemm_input input = 0; info->family == FAMILY_STAGED && input < NUM_INPUTS; input++) {
        size_t lines = problem_lines(problem, input);
        if (route_packs(route, problem, input))
            packed_lines += lines;
        else if (problem_alignment(problem, input) < SECTOR)
            times.step += (double)smaller(lines, of[input == INPUT_A ? TILE_M : TILE_N]) * unaligned_row_time;
    }
    /* Without tensor cores, the kernel is a little slower if A's lines are contiguous. */
    if (info->family == FAMILY_STAGED && !role_on_tensor_cores(route.role) && problem->a.k_stride == 1)
        times.step *= 1.01;
    double bytes =
        (double)packed_lines * (double)problem->k * (double)(problem->batch * problem->element_size);
    if (packed_lines > 0)
        times.packing = (packing.launch + packing.byte * bytes) * (route.role == ROLE_SPLIT ? 1.5 : 1);
    return times;
}

/* The time of two activities that partly overlap. It approximates the root of the sum of their squares. */
static double overlapped(double first, double second)
{
    double longer = first > second ? first : second;
    double shorter = first + second - longer;
    return longer > 0 ? longer + 0.43 * shorter * shorter / longer : 0;
}

/* Estimates a route's time with each number of slices, and replaces *best with any that is faster. A small
 * product takes only microseconds, so this stops as soon as more slices cannot win. */
static void consider(const gemm_profile *profile, const gemm_problem *problem, gemm_route route,
                     gemm_route *best)
{
    static const size_t slice_counts[] = {1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 20, 24, 32, 48, 64};
    const role_info *info = &gemm_roles[route.role];
    const gemm_config *config = &profile->configs[route.role];
    route_times times = times_of(config, route, problem);
    if (times.packing + info->wave_time >= best->time)
        return;

    size_t tiles = route_tiles(config, problem);
    if (info->family == FAMILY_THIN && problem->n > MAX_THIN_COLUMNS &&
        tiles > info->wave_size * profile->compute_units)
        return;

    size_t steps = divide_up(problem->k, config->of[TILE_K]);
    double storing = info->store_time * config->of[TILE_M] * config->of[TILE_N];
    double batch = (double)problem->batch;
    double reading = streaming.byte * (double)((problem->m + problem->n) * problem->element_size) *
                     (double)problem->k * batch;
    double sum_bytes = (double)(problem->m * sum_size(problem->element_size)) * (double)problem->n * batch;
    /* No number of slices can beat arithmetic that is spread evenly over the compute units. */
    double even = (double)tiles * (double)steps * times.step / (double)profile->compute_units;
    double least = times.packing + info->wave_time + (even > reading ? even : reading);
    bool can_slice = role_kernel(route.role, KERNEL_ADD_SLICES);

    for (size_t i = 0; i < (can_slice ? LENGTH(slice_counts) : 1); i++) {
        route.slices = slice_counts[i];
        double after = i == 0 ? 0 : adding.launch + adding.byte * (double)route.slices * sum_bytes;
        if (least + after >= best->time ||
            (i > 0 && (route.slices > steps || problem->k < route.slices * MIN_SLICE_DEPTH ||
                       tiles * route.slices > MAX_GROUPS_PER_UNIT * profile->compute_units)))
            return;

        size_t groups = divide_up(tiles * route.slices, profile->compute_units);
        double waves = (double)divide_up(groups, info->wave_size);
        double arithmetic =
            ((double)groups + waves * info->latency) * (double)divide_up(steps, route.slices) * times.step;
        route.time = times.packing + overlapped(arithmetic, reading) + waves * info->wave_time +
                     (double)groups * storing + after;
        if (route.time < best->time)
            *best = route;
    }
}

/* Whether a role may compute a problem for a handle with this precision. */
static bool permitted(gemm_role role, const gemm_problem *problem, clcache_precision precision)
{
    if (gemm_roles[role].element_size != problem->element_size)
        return false;
    if (gemm_roles[role].precision != CLCACHE_FP32 && gemm_roles[role].precision != precision)
        return false;
    if (role == ROLE_SPLIT && problem->k < MIN_SPLIT_DEPTH)
        return false;
    return !role_kernel(role, KERNEL_PACK) || problem->k > 0;
}

bool route_choose(const gemm_profile *profile, const gemm_problem *problem, clcache_precision precision,
                  gemm_route *route)
{
    *route = (gemm_route){.time = INFINITY};
    const gemm_problem seen[] = {*problem, problem_swapped(problem)};
    bool can_realign =
        problem_alignment(problem, INPUT_A) == CHUNK || problem_alignment(problem, INPUT_B) == CHUNK;
    for (gemm_role role = NUM_ROLES; role-- > 0;) {
        if (!profile_uses(profile, role) || !permitted(role, problem, precision))
            continue;
        gemm_family family = gemm_roles[role].family;
        if (family == FAMILY_CPU) {
            *route = (gemm_route){role, .slices = 1};
            return true;
        }
        for (int swapped = 0; swapped <= (family == FAMILY_THIN || family == FAMILY_STAGED); swapped++)
            for (int realigned = 0; realigned <= (family == FAMILY_STAGED && can_realign); realigned++)
                consider(profile, &seen[swapped], (gemm_route){role, 1, swapped, realigned, 0}, route);
    }
    return route->time < INFINITY;
}
