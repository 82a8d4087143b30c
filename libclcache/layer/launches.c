/* Reports the launch sizes of an application's kernels, for a recording and for compiling their
 * specializations. These functions are installed only under `clcc run`. */
#include "cache/hooks.h"
#include "cache/journal.h"
#include "layer/handles.h"
#include "layer/layer.h"

/* A program with hooks may come from the layer, or from the library that the application links. */
static void note_launch(cl_kernel handle, launch_size launched)
{
    cl_program program = NULL;
    buffer name = {0};
    below.clGetKernelInfo(handle, CL_KERNEL_PROGRAM, sizeof program, &program, NULL);
    kernel_name(handle, &name);
    launched.kernel = buffer_span(&name);
    const known_kernel *kernel = kernel_find(handle);
    const substitute *served = kernel ? kernel->program->served : NULL;
    if (program && hooks_are_on(program))
        hooks_report_launch(program, launched);
    else if (served)
        EACH (each, served->build.lookups)
            journal_note_launch(each->key, launched);
    buffer_free(&name);
}

/* The hashes of launches that were noted recently. If two launches had the same hash, the only harm would be
 * that one of them gets no specialization. */
static _Atomic uint64_t recent[256];

/* Returns 0 for a launch that is invalid or has no work-items. */
static inline uint64_t hash_launch(cl_kernel kernel, cl_uint dimensions, const size_t *offset,
                                   const size_t *global, const size_t *local)
{
    const uint64_t odd = 0x9E3779B97F4A7C15U;
    launch_size launched;
    if (!global || dimensions > 3 || !launch_size_of(dimensions, offset, global, local, &launched))
        return 0;
    const size_t numbers[] = {launched.size[0], launched.size[1], launched.size[2],
                              4U * launched.automatic + 2U * launched.large + launched.offset};
    uint64_t hash =
        ((uintptr_t)kernel * odd + atomic_load_explicit(&kernels_created, memory_order_relaxed)) * odd;
    for (size_t i = 0; i < LENGTH(numbers); i++)
        hash = (hash + numbers[i]) * odd;
    return hash;
}

static cl_int CL_API_CALL enqueue_and_note(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                                           const size_t *offset, const size_t *global, const size_t *local,
                                           cl_uint num_events, const cl_event *waits, cl_event *event)
{
    cl_int error = below.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, num_events,
                                                waits, event);
    launch_size launched;
    if (!error && launch_size_of(dimensions, offset, global, local, &launched)) {
        uint64_t hash = hash_launch(kernel, dimensions, offset, global, local);
        atomic_store_explicit(&recent[hash >> 56], hash, memory_order_relaxed);
        note_launch(kernel, launched);
    }
    return error;
}

/* A launch can take as little as 2 microseconds, so one that was noted before takes no lock, and reaches the
 * driver by a tail call. Even returning through this function showed in the benchmark. */
static cl_int CL_API_CALL enqueue_range(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                                        const size_t *offset, const size_t *global, const size_t *local,
                                        cl_uint num_events, const cl_event *waits, cl_event *event)
{
    uint64_t hash = hash_launch(kernel, dimensions, offset, global, local);
    bool is_known = hash == 0 || atomic_load_explicit(&recent[hash >> 56], memory_order_relaxed) == hash;
    return (is_known ? below.clEnqueueNDRangeKernel : enqueue_and_note)(
        queue, kernel, dimensions, offset, global, local, num_events, waits, event);
}

static cl_int CL_API_CALL enqueue_task(cl_command_queue queue, cl_kernel kernel, cl_uint num_events,
                                       const cl_event *waits, cl_event *event)
{
    cl_int error = below.clEnqueueTask(queue, kernel, num_events, waits, event);
    if (!error)
        note_launch(kernel, (launch_size){.size = {1, 1, 1}});
    return error;
}

void intercept_launches(cl_icd_dispatch *calls)
{
    calls->clEnqueueNDRangeKernel = enqueue_range;
    calls->clEnqueueTask = enqueue_task;
}
