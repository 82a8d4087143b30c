#include "gemm/schedule.h"

#include "gemm/parts.h"

/* As in kernels/. */
enum { PACK_LINES = 64, PACK_K = 32, PACK_THREADS = 256, ADDING_THREADS = 64 };

/* What one launch takes, so that the kernels count in 32 bits. It is counted in squares of MIN_TILE, each of
 * which holds at most 32 tiles. */
enum { MAX_TILES = 1 << 21, MIN_TILE = 32 };

/* Mesa 22.3's llvmpipe silently ends a work-item's loops after 65535 rounds. Devices that we do not know stay
 * well below that. */
enum { MAX_PORTABLE_DEPTH = 1 << 15 };

typedef struct {
    const gemm_profile *profile;
    const gemm_problem *problem;
    gemm_route route;
    const gemm_variant *variant;
    cl_uint ticket;
    size_t depth, slices; /* how k is cut */
    gemm_schedule *out;
} scheduler;

static void add(const scheduler *self, gemm_launch launch)
{
    self->out->launches[self->out->count++] = launch;
}

/* Sets bytes of the scratch buffer aside, and gives where they start, on a cache line. */
static size_t reserve(const scheduler *self, size_t size)
{
    size_t start = self->out->scratch ? round_up(self->out->scratch, 128)
                                      : SCRATCH_HEADER * sum_size(self->problem->element_size);
    self->out->scratch = start + size;
    return start;
}

static size_t longest_sum(const gemm_profile *profile)
{
    return profile->kind == OTHER_GPU ? MAX_PORTABLE_DEPTH : MAX_DEPTH;
}

static void schedule_cpu(scheduler *self)
{
    const gemm_problem *problem = self->problem;
    const uint32_t *of = self->variant->of;
    gemm_parts parts = parts_choose(self->profile, self->route.role, problem);
    size_t sums = problem->element_size == sizeof(cl_half) ? parts.rows * of[TILE_N] : 0;
    size_t share = (size_t)(of[TILE_M] + of[TILE_N]) * of[TILE_K] + sums;
    add(self, (gemm_launch){self->route.role,
                            KERNEL_MULTIPLY,
                            *problem,
                            1,
                            {parts.cores, 1},
                            3,
                            {parts.rows, parts.columns, share}});
    reserve(self, parts.cores * share * sum_size(problem->element_size));
}

/* The kernels look for the slices' sums right after the header, so this reserves first. */
static void cut_into_slices(scheduler *self)
{
    const gemm_problem *problem = self->problem;
    size_t depth = round_up(divide_up(problem->k, self->route.slices), self->variant->of[TILE_K]);
    self->depth = smaller(depth, longest_sum(self->profile));
    self->slices = depth ? divide_up(problem->k, self->depth) : 1;
    if (self->slices > 1)
        reserve(self, self->slices * problem->batch * problem->m * round_up(problem->n, 4) *
                          sum_size(problem->element_size));
}

/* `seen` is the problem as multiply() sees it, and `last` its last argument. */
static void add_sliced_product(const scheduler *self, const gemm_problem *seen, size_t last)
{
    const gemm_problem *problem = self->problem;
    gemm_role role = self->route.role;
    add(self, (gemm_launch){role,
                            KERNEL_MULTIPLY,
                            *seen,
                            variant_threads(role, self->variant),
                            {route_tiles(self->variant, seen), self->slices},
                            2,
                            {self->depth, last}});
    size_t groups = divide_up(problem->batch * problem->m * divide_up(problem->n, 4), ADDING_THREADS);
    if (self->slices > 1)
        add(self,
            (gemm_launch){role, KERNEL_ADD_SLICES, *problem, ADDING_THREADS, {groups, 1}, 1, {self->slices}});
}

static void schedule_tiled(scheduler *self)
{
    cut_into_slices(self);
    add_sliced_product(self, self->problem, 0);
}

static void schedule_thin(scheduler *self)
{
    gemm_problem seen = self->route.swapped ? problem_swapped(self->problem) : *self->problem;
    cut_into_slices(self);
    add_sliced_product(self, &seen, self->route.swapped);
}

/* Replaces an operand by its packed copy, and gives the element at which that starts. */
static size_t place_copy(const scheduler *self, gemm_operand *operand, size_t lines)
{
    const gemm_problem *problem = self->problem;
    size_t length = round_up(problem->k, self->variant->of[TILE_K]);
    bool shared = operand->batch_stride == 0;
    size_t size = (shared ? 1 : problem->batch) * lines * length * problem->element_size;
    *operand = (gemm_operand){
        NULL, reserve(self, size) / problem->element_size, length, 1, shared ? 0 : lines * length, false};
    return operand->offset;
}

static void schedule_staged(scheduler *self)
{
    gemm_problem seen = self->route.swapped ? problem_swapped(self->problem) : *self->problem;
    gemm_launch pack = {self->route.role, KERNEL_PACK, seen, PACK_THREADS, {0, seen.batch}, 2, {0}};
    cut_into_slices(self);
    for (int of_b = 0; of_b < 2; of_b++) {
        size_t lines = of_b ? seen.n : seen.m;
        if (route_packs(self->route, &seen, of_b)) {
            pack.extras[of_b] = place_copy(self, of_b ? &seen.b : &seen.a, lines);
            pack.groups[0] += divide_up(lines, PACK_LINES) * divide_up(seen.k, self->variant->of[TILE_K]);
        }
    }
    if (pack.groups[0] > 0)
        add(self, pack);
    add_sliced_product(self, &seen, self->route.swapped);
}

static void schedule_packed(scheduler *self)
{
    const gemm_problem *problem = self->problem;
    const uint32_t *of = self->variant->of;
    gemm_role role = self->route.role;
    size_t lines = round_up(problem->m, of[TILE_M]) + round_up(problem->n, of[TILE_N]);
    size_t blocks = lines / PACK_LINES * divide_up(problem->k, PACK_K);
    size_t parts = role == ROLE_SPLIT ? 2 : 1;
    reserve(self, blocks * PACK_LINES * PACK_K * parts * problem->batch * sizeof(float));
    add(self, (gemm_launch){
                  role, KERNEL_PACK, *problem, PACK_THREADS, {blocks, problem->batch}, 1, {self->ticket}});
    add(self, (gemm_launch){role,
                            KERNEL_MULTIPLY,
                            *problem,
                            variant_threads(role, self->variant),
                            {route_tiles(self->variant, problem), 1},
                            1,
                            {self->ticket}});
    if (role != ROLE_SPLIT)
        return;

    /* This does its work only if pack() has refused the inputs. */
    self->route = route_plain(sizeof(float));
    self->variant = &self->profile->variants[self->route.role];
    cut_into_slices(self);
    add_sliced_product(self, problem, self->ticket);
}

bool schedule_make(const gemm_profile *profile, const gemm_problem *problem, gemm_route route, cl_uint ticket,
                   gemm_schedule *out)
{
    static void (*const schedulers[])(scheduler *) = {
        [FAMILY_CPU] = schedule_cpu,   [FAMILY_TILED] = schedule_tiled,   [FAMILY_PACKED] = schedule_packed,
        [FAMILY_THIN] = schedule_thin, [FAMILY_STAGED] = schedule_staged,
    };
    /* A long sum of halves becomes slices instead, which keep it in FP32. */
    if ((problem->k > longest_sum(profile) && problem->element_size != sizeof(cl_half)) ||
        divide_up(problem->m, MIN_TILE) * divide_up(problem->n, MIN_TILE) * problem->batch > MAX_TILES)
        return false;

    gemm_family family = gemm_roles[route.role].family;
    out->count = out->scratch = 0;
    schedulers[family](
        &(scheduler){profile, problem, route, &profile->variants[route.role], ticket, .out = out});
    return family == FAMILY_CPU || out->scratch <= profile->max_scratch;
}
