/* Finds out which local size PoCL picks for a launch that gives none. OpenCL has no query for that, so a
 * worker launches a kernel that reports its own local size. */
#include "driver/pocl/pocl.h"
#include "driver/program.h"

static int probe_launch(cl_kernel kernel, cl_context context, cl_device_id device, size_t size[3])
{
    int error = 0;
    cl_uint chosen[3] = {1, 1, 1};
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &error);
    cl_mem answer = error ? NULL : clCreateBuffer(context, CL_MEM_WRITE_ONLY, sizeof chosen, NULL, &error);
    if (!error)
        error = clSetKernelArg(kernel, 0, sizeof answer, &answer);
    if (!error)
        error = clEnqueueNDRangeKernel(queue, kernel, 3, NULL, size, NULL, 0, NULL, NULL);
    if (!error)
        error = clEnqueueReadBuffer(queue, answer, CL_TRUE, 0, sizeof chosen, chosen, 0, NULL, NULL);
    for (size_t i = 0; i < 3; i++)
        size[i] = chosen[i];
    if (answer)
        clReleaseMemObject(answer);
    if (queue)
        clReleaseCommandQueue(queue);
    return error;
}

/* PoCL's choice does not depend on the kernel, so one probe serves for the worker's whole life. */
bool pocl_choose_local_size(cl_context context, cl_device_id device, size_t size[3])
{
    static const char source[] =
        "kernel void probe(global uint *out) {"
        "  if (!(get_global_id(0) | get_global_id(1) | get_global_id(2)))"
        "    out[0] = get_local_size(0), out[1] = get_local_size(1), out[2] = get_local_size(2);"
        "}";
    static cl_kernel probe;
    int error = 0;
    cl_program program = probe ? NULL : program_from_text(context, span_of(source), &error);
    if (program && clBuildProgram(program, 1, &device, "", NULL, NULL) == CL_SUCCESS)
        probe = clCreateKernel(program, "probe", &error);
    if (program)
        clReleaseProgram(program);
    return probe && probe_launch(probe, context, device, size) == CL_SUCCESS;
}
