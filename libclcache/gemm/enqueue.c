/* Carries out a call: checks it, plans it, and enqueues the launches of each route's schedule. */
#include "base/buffer.h"
#include "gemm/handle.h"
#include "gemm/schedule.h"

static cl_ulong4 layout_of(const gemm_operand *operand)
{
    return (cl_ulong4){{operand->offset, operand->line_stride, operand->k_stride, operand->batch_stride}};
}

static int enqueue_launch(clcache_gemm *gemm, const gemm_launch *launch, cl_event *event)
{
    const gemm_problem *problem = &launch->problem;
    cl_kernel kernel = gemm->programs[launch->role].kernels[launch->kernel];
    cl_uint4 size = {
        {(cl_uint)problem->m, (cl_uint)problem->n, (cl_uint)problem->k, (cl_uint)problem->batch}};
    cl_ulong4 layouts[] = {layout_of(&problem->a), layout_of(&problem->b), layout_of(&problem->c)};
    cl_uint extras[] = {(cl_uint)launch->extras[0], (cl_uint)launch->extras[1], (cl_uint)launch->extras[2]};
    size_t scalar_size = sum_size(problem->element_size);
    bool single = scalar_size == sizeof(float);
    float alpha = single ? (float)problem->alpha : 0;
    float beta = single ? (float)problem->beta : 0;

    /* Mesa 26's llvmpipe loads from an address that all work-items share, even in a branch that none of them
     * takes. So no buffer may be NULL, and C is passed in place of any that the kernel does not use. */
    const cl_mem *scratch = gemm->scratch ? &gemm->scratch : &problem->c.buffer;
    const struct {
        size_t size;
        const void *value;
    } arguments[] = {
        {sizeof size, &size},
        {scalar_size, single ? (const void *)&alpha : &problem->alpha},
        {sizeof(cl_mem), problem->a.buffer ? &problem->a.buffer : scratch},
        {sizeof layouts[0], &layouts[0]},
        {sizeof(cl_mem), problem->b.buffer ? &problem->b.buffer : scratch},
        {sizeof layouts[1], &layouts[1]},
        {scalar_size, single ? (const void *)&beta : &problem->beta},
        {sizeof(cl_mem), &problem->c.buffer},
        {sizeof layouts[2], &layouts[2]},
        {sizeof(cl_mem), scratch},
        {sizeof extras[0], &extras[0]},
        {sizeof extras[1], &extras[1]},
        {sizeof extras[2], &extras[2]},
    };
    int error = 0;
    for (cl_uint i = 0; !error && i < LENGTH(arguments) - LENGTH(extras) + launch->num_extras; i++)
        error = clSetKernelArg(kernel, i, arguments[i].size, arguments[i].value);

    /* A product must wait for its inputs and for the last use of the scratch buffer, and has no wait list to
     * do so. */
    if (!error && gemm->out_of_order)
        error = clEnqueueBarrierWithWaitList(gemm->queue, 0, NULL, NULL);

    const size_t local[] = {launch->threads, 1};
    const size_t global[] = {launch->threads * launch->groups[0], launch->groups[1]};
    return error ? error
                 : clEnqueueNDRangeKernel(gemm->queue, kernel, 2, NULL, global, local, 0, NULL, event);
}

/* A size of 0 only releases the buffer. OpenCL keeps the old buffer alive for the launches that still use
 * it. */
static int replace_scratch(clcache_gemm *gemm, size_t size)
{
    if (gemm->scratch)
        clReleaseMemObject(gemm->scratch);
    int error = 0;
    gemm->scratch = size ? clCreateBuffer(gemm->context, CL_MEM_READ_WRITE, size, NULL, &error) : NULL;
    /* The header holds the CPU kernel's task counters, or the id of a product that could not be split. */
    static const cl_uint zeros[SCRATCH_HEADER] = {0};
    if (gemm->scratch)
        error =
            clEnqueueWriteBuffer(gemm->queue, gemm->scratch, CL_FALSE, 0, sizeof zeros, zeros, 0, NULL, NULL);
    gemm->scratch_size = error ? 0 : size;
    return error;
}

/* Loads every program that a route needs. An error in loading must leave C untouched, so this comes before
 * the first launch. */
static int load_route(clcache_gemm *gemm, gemm_route route)
{
    int error = gemm_load(gemm, route.role);
    return error || route.role != ROLE_SPLIT ? error : gemm_load(gemm, route_fallback(sizeof(float)).role);
}

static int enqueue_problem(clcache_gemm *gemm, const gemm_problem *problem, gemm_route route,
                           cl_event *event);

/* Enqueues a problem by the fallback route, because its own route cannot get the scratch buffer that it
 * needs. */
static int enqueue_fallback(clcache_gemm *gemm, const gemm_problem *problem, gemm_route route,
                            cl_event *event)
{
    gemm_route fallback = route_fallback(problem->element_size);
    if (!profile_uses(&gemm->profile, fallback.role) || (route.role == fallback.role && route.slices == 1))
        return CL_MEM_OBJECT_ALLOCATION_FAILURE;
    int error = load_route(gemm, fallback);
    return error ? error : enqueue_problem(gemm, problem, fallback, event);
}

/* A problem that is too large for one schedule is halved until its pieces fit. */
static int enqueue_problem(clcache_gemm *gemm, const gemm_problem *problem, gemm_route route, cl_event *event)
{
    gemm_schedule schedule;
    gemm->product_id = gemm->product_id % CL_UINT_MAX + 1;
    if (!schedule_make(&gemm->profile, problem, route, gemm->product_id, &schedule)) {
        gemm_problem first;
        gemm_problem second;
        if (!problem_halve(problem, &first, &second))
            return enqueue_fallback(gemm, problem, route, event);
        int error = enqueue_problem(gemm, &first, route, NULL);
        return error ? error : enqueue_problem(gemm, &second, route, event);
    }

    /* NVIDIA's driver allocates a buffer at its first use, so a lack of memory can also fail the first
     * launch. C is unchanged then, and the fallback can start afresh. */
    int error = schedule.scratch > gemm->scratch_size ? replace_scratch(gemm, schedule.scratch) : 0;
    if (!error)
        error = enqueue_launch(gemm, &schedule.launches[0], schedule.count == 1 ? event : NULL);
    if (error == CL_MEM_OBJECT_ALLOCATION_FAILURE && schedule.scratch > 0) {
        replace_scratch(gemm, 0);
        return enqueue_fallback(gemm, problem, route, event);
    }
    for (size_t i = 1; !error && i < schedule.count; i++)
        error = enqueue_launch(gemm, &schedule.launches[i], i == schedule.count - 1 ? event : NULL);
    return error;
}

static int enqueue_plan(clcache_gemm *gemm, const gemm_problem *problem, const gemm_plan *plan,
                        cl_event *event)
{
    int error = load_route(gemm, plan->first);
    if (error || plan->length == 0)
        return error ? error : enqueue_problem(gemm, problem, plan->first, event);

    gemm_problem first;
    gemm_problem rest;
    problem_cut(problem, plan->cut, plan->length, &first, &rest);
    error = load_route(gemm, plan->rest);
    if (!error)
        error = enqueue_problem(gemm, &first, plan->first, NULL);
    return error ? error : enqueue_problem(gemm, &rest, plan->rest, event);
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

    if (problem.element_size == sizeof(cl_half) && problem.k > MAX_DEPTH)
        return CLCACHE_UNSUPPORTED;

    gemm_plan plan = {0};
    pthread_mutex_lock(&gemm->lock);
    if (gemm->forced)
        plan.first = *gemm->forced;
    else if (!plan_choose(&gemm->plans, &gemm->profile, &problem, gemm->precision, &plan))
        error = CLCACHE_UNSUPPORTED;
    if (!error)
        error = enqueue_plan(gemm, &problem, &plan, event);
    pthread_mutex_unlock(&gemm->lock);
    return error;
}
