#include "gemm/schedule.h"

#include "gemm/partition.h"

/* These must agree with the macros of the same names in kernels/. */
enum { PACK_LINES = 64, PACK_K = 32, ADDING_THREADS = 64 };

/* The kernels count in 32 bits, so one launch takes at most MAX_SQUARES squares of C with sides of
 * SQUARE_SIDE. Such a square holds at most 32 tiles. */
enum { MAX_SQUARES = 1 << 21, SQUARE_SIDE = 32 };

/* Mesa 22.3's llvmpipe silently ends a work-item's loops after 65535 rounds. So on a device of the kind
 * OTHER_GPU, one work-item's sum stays well below that length. */
enum { MAX_PORTABLE_DEPTH = 1 << 15 };

typedef struct {
    const gemm_profile *profile;
    const gemm_problem *problem;
    gemm_route route;
    const gemm_config *config;
    cl_uint product_id;
    size_t depth, slices; /* k is cut into `slices` pieces, each at most `depth` long. */
    gemm_schedule *out;
} scheduler;

static void add(const scheduler *self, gemm_launch launch)
{
    self->out->launches[self->out->count++] = launch;
}

/* Reserves `size` bytes of the scratch buffer, and returns their offset, which starts a cache line. */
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
    const uint32_t *of = self->config->of;
    gemm_partition parts = partition_choose(self->profile, self->route.role, problem);
    size_t sums = problem->element_size == sizeof(cl_half) ? parts.rows * of[TILE_N] : 0;
    size_t share = config_tile_elements(self->config) + sums;
    add(self, (gemm_launch){self->route.role,
                            KERNEL_MULTIPLY,
                            *problem,
                            1,
                            {parts.cores, 1},
                            3,
                            {parts.rows, parts.columns, share}});
    reserve(self, parts.cores * share * sum_size(problem->element_size));
}

/* The kernels expect the sums of the slices right after the header, so this must be the first to reserve
 * space. */
static void cut_into_slices(scheduler *self)
{
    const gemm_problem *problem = self->problem;
    size_t depth = round_up(divide_up(problem->k, self->route.slices), self->config->of[TILE_K]);
    self->depth = smaller(depth, longest_sum(self->profile));
    self->slices = depth ? divide_up(problem->k, self->depth) : 1;
    if (self->slices > 1)
        reserve(self, self->slices * problem->batch * problem->m * round_up(problem->n, 4) *
                          sum_size(problem->element_size));
}

/* Adds multiply(), and add_slices() if there are several slices. `seen` is the problem as multiply() sees it,
 * after any swapping and packing. */
static void add_sliced_product(const scheduler *self, const gemm_problem *seen, size_t last_argument)
{
    const gemm_problem *problem = self->problem;
    gemm_role role = self->route.role;
    add(self, (gemm_launch){role,
                            KERNEL_MULTIPLY,
                            *seen,
                            config_threads(role, self->config),
                            {route_tiles(self->config, seen), self->slices},
                            2,
                            {self->depth, last_argument}});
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

/* Reserves room for an operand's packed copy, and makes the operand describe that copy. Returns the copy's
 * offset in elements. */
static size_t place_copy(const scheduler *self, gemm_operand *operand, size_t lines)
{
    const gemm_problem *problem = self->problem;
    size_t length = round_up(problem->k, self->config->of[TILE_K]);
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
    for (gemm_input input = 0; input < NUM_INPUTS; input++) {
        size_t lines = problem_lines(&seen, input);
        if (route_packs(self->route, &seen, input)) {
            pack.extras[input] = place_copy(self, input == INPUT_A ? &seen.a : &seen.b, lines);
            pack.groups[0] += divide_up(lines, PACK_LINES) * divide_up(seen.k, self->config->of[TILE_K]);
        }
    }
    if (pack.groups[0] > 0)
        add(self, pack);
    add_sliced_product(self, &seen, self->route.swapped);
}

static void schedule_packed(scheduler *self)
{
    const gemm_problem *problem = self->problem;
    const uint32_t *of = self->config->of;
    gemm_role role = self->route.role;
    size_t lines = round_up(problem->m, of[TILE_M]) + round_up(problem->n, of[TILE_N]);
    size_t blocks = lines / PACK_LINES * divide_up(problem->k, PACK_K);
    reserve(self, blocks * PACK_LINES * PACK_K * role_parts(role) * problem->batch * sizeof(float));
    add(self,
        (gemm_launch){
            role, KERNEL_PACK, *problem, PACK_THREADS, {blocks, problem->batch}, 1, {self->product_id}});
    add(self, (gemm_launch){role,
                            KERNEL_MULTIPLY,
                            *problem,
                            config_threads(role, self->config),
                            {route_tiles(self->config, problem), 1},
                            1,
                            {self->product_id}});
    if (role != ROLE_SPLIT)
        return;

    /* The FP32 kernel follows, but returns at once unless pack() found an input that it cannot split. */
    self->route = route_fallback(sizeof(float));
    self->config = &self->profile->configs[self->route.role];
    cut_into_slices(self);
    add_sliced_product(self, problem, self->product_id);
}

bool schedule_make(const gemm_profile *profile, const gemm_problem *problem, gemm_route route,
                   cl_uint product_id, gemm_schedule *out)
{
    static void (*const schedulers[])(scheduler *) = {
        [FAMILY_CPU] = schedule_cpu,   [FAMILY_TILED] = schedule_tiled,   [FAMILY_PACKED] = schedule_packed,
        [FAMILY_THIN] = schedule_thin, [FAMILY_STAGED] = schedule_staged,
    };
    /* The k of a product of halves must not be halved. It is cut into slices instead, whose sums stay in
     * FP32. */
    if ((problem->k > longest_sum(profile) && problem->element_size != sizeof(cl_half)) ||
        divide_up(problem->m, SQUARE_SIDE) * divide_up(problem->n, SQUARE_SIDE) * problem->batch >
            MAX_SQUARES)
        return false;

    gemm_family family = gemm_roles[route.role].family;
    out->count = out->scratch = 0;
    schedulers[family](
        &(scheduler){profile, problem, route, &profile->configs[route.role], product_id, .out = out});
    return family == FAMILY_CPU || out->scratch <= profile->max_scratch;
}
