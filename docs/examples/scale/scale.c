/* Runs scale.cl from the cache on the first device. Compiles as C and as C++. */
#ifndef CL_USE_DEPRECATED_OPENCL_1_2_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#endif
#include <clcache.h>
#include <stdio.h>
#include <stdlib.h>

static void check(int error)
{
    if (error) {
        fprintf(stderr, "%s\n", clcache_strerror(error));
        exit(1);
    }
}

int main(int argc, char **argv)
{
    cl_platform_id platform;
    cl_device_id device;
    int error;
    check(clGetPlatformIDs(1, &platform, NULL));
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    check(clcache_prepare(NULL, device));
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &error);
    check(error);

    cl_program program;
    clcache_report *report;
    error =
        clcache_build_file(NULL, context, 0, NULL, argc > 1 ? argv[1] : "scale.cl", NULL, &program, &report);
    const clcache_result *result = clcache_report_result(report, 0);
    if (error)
        fprintf(stderr, "%s\n%s", clcache_report_message(report), result ? result->log : "");
    else
        printf("%s: %s\n", result->outcome == CLCACHE_HIT ? "hit" : "compiled", result->reason);
    clcache_report_free(report);
    check(error);

    float values[4] = {1, 2, 3, 4};
    const size_t size = 4;
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &error);
    check(error);
    cl_mem memory = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof values, values, &error);
    check(error);
    cl_kernel kernel = clCreateKernel(program, "scale", &error);
    check(error);
    check(clSetKernelArg(kernel, 0, sizeof memory, &memory));
    check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &size, &size, 0, NULL, NULL));
    check(clEnqueueReadBuffer(queue, memory, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL));
    printf("%g %g %g %g\n", values[0], values[1], values[2], values[3]);

    clReleaseKernel(kernel);
    clReleaseMemObject(memory);
    clReleaseCommandQueue(queue);
    clReleaseProgram(program);
    clReleaseContext(context);
    return 0;
}
