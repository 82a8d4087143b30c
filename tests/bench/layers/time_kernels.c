/* A loader layer that waits for each launch, and prints the kernel's name and the nanoseconds that it ran. */
#include "small_layer.h"

#include <stdio.h>

static cl_command_queue CL_API_CALL create_queue(cl_context context, cl_device_id device,
                                                 cl_command_queue_properties properties, cl_int *error)
{
    return below.clCreateCommandQueue(context, device, properties | CL_QUEUE_PROFILING_ENABLE, error);
}

static cl_int CL_API_CALL launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                                 const size_t *offset, const size_t *global, const size_t *local,
                                 cl_uint num_events, const cl_event *waits, cl_event *event)
{
    cl_event own = NULL;
    event = event ? event : &own;
    cl_int error = below.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, num_events,
                                                waits, event);
    cl_ulong start = 0;
    cl_ulong end = 0;
    char name[256] = "";
    if (!error && below.clWaitForEvents(1, event) == CL_SUCCESS) {
        below.clGetEventProfilingInfo(*event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL);
        below.clGetEventProfilingInfo(*event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL);
        below.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL);
        fprintf(stderr, "kernel %s ran %llu\n", name, (unsigned long long)(end - start));
    }
    if (own)
        below.clReleaseEvent(own);
    return error;
}

static void intercept(void)
{
    ours.clCreateCommandQueue = create_queue;
    ours.clEnqueueNDRangeKernel = launch;
}
