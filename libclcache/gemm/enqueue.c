/* From a call to commands in the queue. */
#include "base/buffer.h"
#include "gemm/handle.h"
#include "gemm/schedule.h"

static cl_ulong4 layout_of(const gemm_operand *operand)
{
    return (cl_ulong4){{operand->offset, operand->line_stride, operand->k_stride, operand->batch_stride}};
}

static int enqueue_launch(clcache_gemm *gemm, const gemm_launch *step, cl_event *event)
{
    const gemm_problem *problem = &step->problem;
    cl_kernel kernel = gemm->programs[step->role].kernels[step->kernel];
    cl_uint4 size = {
        {(cl_uint)problem->m, (cl_uint)problem->n, (cl_uint)problem->k, (cl_uint)problem->batch}};
    cl_ulong4 layouts[] = {layout_of(&problem->a), layout_of(&problem->b), layout_of(&problem->c)};
    cl_uint extras[] = {(cl_uint)step->extras[0], (cl_uint)step->extras[1], (cl_uint)step->extras[2]};
    size_t scalar_size = sum_size(problem->element_size);
    bool single = scalar_size == sizeof(float);
    float alpha = single ? (float)problem->alpha : 0;
    float beta = single ? (float)problem->beta : 0;

    /* Mesa 26's llvmpipe loads from an address that all work-items share even in a branch that none takes, so
     * no buffer may be NULL. C stands in for one that the kernel does not use. */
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
    for (cl_uint i = 0; !error && i < LENGTH(arguments) - LENGTH(extras) + step->num_extras; i++)
        error = clSetKernelArg(kernel, i, arguments[i].size, arguments[i].value);

    /* The calls take no wait list, and share the scratch buffer. */
    if (!error && gemm->out_of_order)
        error = clEnqueueBarrierWithWaitList(gemm->queue, 0, NULL, NULL);

    const size_t local[] = {step->threads, 1};
    const size_t global[] = {step->threads * step->groups[0], step->groups[1]};
    return error ? error
                 : clEnqueueNDRangeKernel(gemm->queue, kernel, 2, NULL, global, local, 0, NULL, event);
}

/* Launches in flight keep the old buffer alive. */
static int replace_scratch(clcache_gemm *gemm, size_t size)
{
    if (gemm->scratch)
        clReleaseMemObject(gemm->scratch);
    int error = 0;
    gemm->scratch = size ? clCreateBuffer(gemm->context, CL_MEM_READ_WRITE, size, NULL, &error) : NULL;
    /* The counters of tasks, or the last ticket. */
    static const cl_uint zeros[SCRATCH_HEADER] = {0};
    if (gemm->scratch)
        error =
            clEnqueueWriteBuffer(gemm->queue, gemm->scratch, CL_FALSE, 0, sizeof zeros, zeros, 0, NULL, NULL);
    gemm->scratch_size = error ? 0 : size;
    return error;
}

/* An error in loading leaves C untouched, so this comes before all launches. */
static int load_route(clcache_gemm *gemm, gemm_route route)
{
    int error = gemm_load(gemm, route.role);
    return error || route.role != ROLE_SPLIT ? error : gemm_load(gemm, route_plain(sizeof(float)).role);
}

static int enqueue_problem(clcache_gemm *gemm, const gemm_problem *problem, gemm_route route,
                           cl_event *event);

/* For a problem that cannot have the scratch space that its route needs. */
static int enqueue_plainly(clcache_gemm *gemm, const gemm_problem *problem, gemm_route route, cl_event *event)
{
    gemm_route plain = route_plain(problem->element_size);
    if (!profile_uses(&gemm->profile, plain.role) || (route.role == plain.role && route.slices == 1))
        return CL_MEM_OBJECT_ALLOCATION_FAILURE;
    int error = load_route(gemm, plain);
    return error ? error : enqueue_problem(gemm, problem, plain, event);
}

static int enqueue_problem(clcache_gemm *gemm, const gemm_problem *problem, gemm_route route, cl_event *event)
{
    gemm_schedule steps;
    gemm->ticket = gemm->ticket % CL_UINT_MAX + 1;
    if (!schedule_make(&gemm->profile, problem, route, gemm->ticket, &steps)) {
        gemm_problem first;
        gemm_problem second;
        if (!problem_halve(problem, &first, &second))
            return enqueue_plainly(gemm, problem, route, event);
        int error = enqueue_problem(gemm, &first, route, NULL);
        return error ? error : enqueue_problem(gemm, &second, route, event);
    }

    /* NVIDIA allocates at first use. If the first launch fails for that, C is still whole. */
    int error = steps.scratch > gemm->scratch_size ? replace_scratch(gemm, steps.scratch) : 0;
    if (!error)
        error = enqueue_launch(gemm, &steps.launches[0], steps.count == 1 ? event : NULL);
    if (error == CL_MEM_OBJECT_ALLOCATION_FAILURE && steps.scratch > 0) {
        replace_scratch(gemm, 0);
        return enqueue_plainly(gemm, problem, route, event);
    }
    for (size_t i = 1; !error && i < steps.count; i++)
        error = enqueue_launch(gemm, &steps.launches[i], i == steps.count - 1 ? event : NULL);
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
    problem_cut(problem, plan->columns, plan->length, &first, &rest);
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
