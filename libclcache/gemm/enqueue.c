/* From a call to kernel launches. */
#include "base/buffer.h"
#include "gemm/handle.h"

/* As in kernels/gemm.h and kernels/gemm_packed.cl. */
enum { SCRATCH_HEADER = 256, PACK_LINES = 64, PACK_K = 32, PACK_THREADS = 256 };

/* What one launch takes, so that the kernels count in 32 bits. No tile is smaller than MIN_TILE squared. */
enum { MAX_DEPTH = 1 << 30, MAX_TILES = 1 << 21, MIN_TILE = 32 };

/* Mesa 22.3's llvmpipe silently ends a work-item's loops after 65535 rounds. Devices that we do not know stay
 * well below that. */
enum { MAX_PORTABLE_DEPTH = 1 << 15 };

typedef struct {
    cl_kernel kernel;
    size_t threads;
    size_t groups[2];
    size_t num_extras; /* arguments after the common ones */
    size_t extras[2];
} launch;

/* The launches of one problem, and the scratch space that they need, in bytes. */
typedef struct {
    launch launches[3];
    size_t count;
    size_t scratch;
} schedule;

static cl_ulong4 layout_of(const gemm_operand *operand)
{
    return (cl_ulong4){{operand->offset, operand->line_stride, operand->k_stride, operand->batch_stride}};
}

static int enqueue_launch(clcache_gemm *gemm, const gemm_problem *problem, const launch *step,
                          cl_event *event)
{
    cl_uint4 size = {
        {(cl_uint)problem->m, (cl_uint)problem->n, (cl_uint)problem->k, (cl_uint)problem->batch}};
    cl_ulong4 layouts[] = {layout_of(&problem->a), layout_of(&problem->b), layout_of(&problem->c)};
    cl_uint extras[] = {(cl_uint)step->extras[0], (cl_uint)step->extras[1]};
    bool single = problem->element_size == sizeof(float);
    float alpha = single ? (float)problem->alpha : 0;
    float beta = single ? (float)problem->beta : 0;
    const struct {
        size_t size;
        const void *value;
    } arguments[] = {
        {sizeof size, &size},
        {problem->element_size, single ? (const void *)&alpha : &problem->alpha},
        {sizeof(cl_mem), &problem->a.buffer},
        {sizeof layouts[0], &layouts[0]},
        {sizeof(cl_mem), &problem->b.buffer},
        {sizeof layouts[1], &layouts[1]},
        {problem->element_size, single ? (const void *)&beta : &problem->beta},
        {sizeof(cl_mem), &problem->c.buffer},
        {sizeof layouts[2], &layouts[2]},
        {sizeof(cl_mem), &gemm->scratch},
        {sizeof extras[0], &extras[0]},
        {sizeof extras[1], &extras[1]},
    };
    int error = 0;
    for (cl_uint i = 0; !error && i < LENGTH(arguments) - LENGTH(extras) + step->num_extras; i++)
        error = clSetKernelArg(step->kernel, i, arguments[i].size, arguments[i].value);

    /* The calls take no wait list, and share the scratch buffer. */
    if (!error && gemm->out_of_order)
        error = clEnqueueBarrierWithWaitList(gemm->queue, 0, NULL, NULL);

    const size_t local[] = {step->threads, 1};
    const size_t global[] = {step->threads * step->groups[0], step->groups[1]};
    return error ? error
                 : clEnqueueNDRangeKernel(gemm->queue, step->kernel, 2, NULL, global, local, 0, NULL, event);
}

static void schedule_cpu(clcache_gemm *gemm, const gemm_problem *problem, gemm_route route, schedule *out)
{
    size_t rows = 1;
    size_t columns = 1;
    route_parts(&gemm->profile, route.role, problem, &rows, &columns);
    size_t parts = divide_up(problem->m, rows) * divide_up(problem->n, columns) * problem->batch;
    size_t cores = parts < gemm->profile.compute_units ? parts : gemm->profile.compute_units;
    const uint32_t *of = gemm->profile.variants[route.role].of;
    out->launches[out->count++] =
        (launch){gemm->programs[route.role].multiply, 1, {cores, 1}, 2, {rows, columns}};
    out->scratch = (SCRATCH_HEADER + cores * (of[TILE_M] + of[TILE_N]) * of[TILE_K]) * problem->element_size;
}

static void add_tiled(clcache_gemm *gemm, const gemm_problem *problem, gemm_route route, cl_uint ticket,
                      schedule *out)
{
    const gemm_variant *variant = &gemm->profile.variants[route.role];
    const gemm_program *program = &gemm->programs[route.role];
    size_t threads = variant_threads(route.role, variant);
    size_t depth = round_up(divide_up(problem->k, route.slices), variant->of[TILE_K]);
    size_t slices = depth ? divide_up(problem->k, depth) : 1;
    out->launches[out->count++] =
        (launch){program->multiply, threads, {route_tiles(variant, problem), slices}, 2, {depth, ticket}};
    if (slices > 1) {
        size_t elements = problem->m * problem->n * problem->batch;
        out->launches[out->count++] =
            (launch){program->helper, threads, {divide_up(elements, threads), 1}, 1, {slices}};
        out->scratch = (SCRATCH_HEADER + slices * elements) * problem->element_size;
    }
}

static void schedule_tiled(clcache_gemm *gemm, const gemm_problem *problem, gemm_route route, schedule *out)
{
    add_tiled(gemm, problem, route, 0, out);
}

/* What runs where packing cannot: for inputs that split precision refuses, and for lack of memory. */
static const gemm_route fallback = {ROLE_MEDIUM, 1};

static void schedule_packed(clcache_gemm *gemm, const gemm_problem *problem, gemm_route route, schedule *out)
{
    const gemm_variant *variant = &gemm->profile.variants[route.role];
    const gemm_program *program = &gemm->programs[route.role];
    size_t lines = round_up(problem->m, variant->of[TILE_M]) + round_up(problem->n, variant->of[TILE_N]);
    size_t blocks = lines / PACK_LINES * divide_up(problem->k, PACK_K);
    size_t parts = route.role == ROLE_SPLIT ? 2 : 1;
    gemm->ticket = gemm->ticket % CL_UINT_MAX + 1;
    out->launches[out->count++] =
        (launch){program->helper, PACK_THREADS, {blocks, problem->batch}, 1, {gemm->ticket}};
    out->launches[out->count++] = (launch){program->multiply,
                                           variant_threads(route.role, variant),
                                           {route_tiles(variant, problem), 1},
                                           1,
                                           {gemm->ticket}};
    if (route.role == ROLE_SPLIT)
        add_tiled(gemm, problem, fallback, gemm->ticket, out);
    out->scratch = (SCRATCH_HEADER + blocks * PACK_LINES * PACK_K * parts * problem->batch) * sizeof(float);
}

static void (*const schedulers[])(clcache_gemm *, const gemm_problem *, gemm_route, schedule *) = {
    [FAMILY_CPU] = schedule_cpu,
    [FAMILY_TILED] = schedule_tiled,
    [FAMILY_PACKED] = schedule_packed,
};

/* Launches in flight keep the old buffer alive. */
static int replace_scratch(clcache_gemm *gemm, size_t size)
{
    if (gemm->scratch)
        clReleaseMemObject(gemm->scratch);
    int error = 0;
    gemm->scratch = size ? clCreateBuffer(gemm->context, CL_MEM_READ_WRITE, size, NULL, &error) : NULL;
    /* The counter of tasks, or the last ticket. */
    static const cl_uint zero = 0;
    if (gemm->scratch)
        error =
            clEnqueueWriteBuffer(gemm->queue, gemm->scratch, CL_FALSE, 0, sizeof zero, &zero, 0, NULL, NULL);
    gemm->scratch_size = error ? 0 : size;
    return error;
}

static int enqueue_problem(clcache_gemm *gemm, const gemm_problem *problem, gemm_route route, cl_event *event)
{
    gemm_family family = gemm_roles[route.role].family;
    schedule steps = {0};
    bool fits =
        problem->k <= (gemm->profile.kind == OTHER_GPU ? MAX_PORTABLE_DEPTH : MAX_DEPTH) &&
        divide_up(problem->m, MIN_TILE) * divide_up(problem->n, MIN_TILE) * problem->batch <= MAX_TILES;
    if (fits)
        schedulers[family](gemm, problem, route, &steps);
    if (!fits || (family == FAMILY_PACKED && steps.scratch > gemm->profile.max_scratch)) {
        gemm_problem first;
        gemm_problem second;
        problem_halve(problem, &first, &second);
        int error = enqueue_problem(gemm, &first, route, NULL);
        return error ? error : enqueue_problem(gemm, &second, route, event);
    }

    /* NVIDIA allocates at first use. The first launch only packs, so C is still whole if it fails. */
    int error = steps.scratch > gemm->scratch_size ? replace_scratch(gemm, steps.scratch) : 0;
    if (!error)
        error = enqueue_launch(gemm, problem, &steps.launches[0], steps.count == 1 ? event : NULL);
    if (error == CL_MEM_OBJECT_ALLOCATION_FAILURE && family == FAMILY_PACKED) {
        replace_scratch(gemm, 0);
        error = gemm_load(gemm, fallback.role);
        return error ? error : enqueue_problem(gemm, problem, fallback, event);
    }
    for (size_t i = 1; !error && i < steps.count; i++)
        error = enqueue_launch(gemm, problem, &steps.launches[i], i == steps.count - 1 ? event : NULL);
    return error;
}

int gemm_multiply(clcache_gemm *gemm, const gemm_call *call, cl_event *event)
{
    if (event)
        *event = NULL;
    if (!gemm)
        return CLCACHE_INVALID_GEMM;
    gemm_problem problem;
    int error = problem_of(call, gemm->context, &problem);
    if (error)
        return error;
    if (problem.m == 0)
        return event ? clEnqueueMarkerWithWaitList(gemm->queue, 0, NULL, event) : 0;

    gemm_route route;
    if (gemm->forced)
        route = *gemm->forced;
    else if (!route_choose(&gemm->profile, &problem, gemm->precision, &route))
        return CLCACHE_UNSUPPORTED;

    pthread_mutex_lock(&gemm->lock);
    error = gemm_load(gemm, route.role);
    if (!error && route.role == ROLE_SPLIT)
        error = gemm_load(gemm, fallback.role);
    if (!error)
        error = enqueue_problem(gemm, &problem, route, event);
    pthread_mutex_unlock(&gemm->lock);
    return error;
}
