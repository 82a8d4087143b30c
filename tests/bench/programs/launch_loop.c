/* Times loops of small launches, in turn through the loader with its layers and straight into the driver. One
 * process does both, since the difference is far smaller than that between two processes. Prints a line of
 * two times for each round, in nanoseconds a launch. */
#include "base/clock.h"
#include "cli/command.h"

#include <CL/cl_icd.h>
#include <stdlib.h>

enum { ROUNDS = 600, LAUNCHES = 50 };

static double time_loop(cl_api_clEnqueueNDRangeKernel enqueue, cl_command_queue queue, cl_kernel kernel,
                        bool waits)
{
    const size_t one = 1;
    uint64_t start = clock_now();
    for (int i = 0; i < LAUNCHES; i++)
        if (enqueue(queue, kernel, 1, NULL, &one, &one, 0, NULL, NULL) || (waits && clFinish(queue)))
            exit(complain(EXIT_FAILED, "a launch failed"));
    clFinish(queue);
    return (double)(clock_now() - start) / LAUNCHES;
}

int main(int argc, char **argv)
{
    bool waits = argc > 1 && span_is(span_of(argv[1]), "wait");
    const char *source = "kernel void f(global int *out) { ++*out; }";
    cl_platform_id platform;
    cl_device_id device;
    if (clGetPlatformIDs(1, &platform, NULL) ||
        clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL))
        return complain(EXIT_UNAVAILABLE, "there is no device");
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    clBuildProgram(program, 0, NULL, NULL, NULL, NULL);
    cl_kernel kernel = clCreateKernel(program, "f", NULL);
    cl_mem memory = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof(cl_int), NULL, NULL);
    clSetKernelArg(kernel, 0, sizeof memory, &memory);

    /* cl_khr_icd: every handle starts with a pointer to its driver's table of functions. */
    const cl_api_clEnqueueNDRangeKernel ways[] = {
        clEnqueueNDRangeKernel, (*(cl_icd_dispatch **)(void *)queue)->clEnqueueNDRangeKernel};
    time_loop(ways[0], queue, kernel, waits);
    for (int round = 0; round < ROUNDS; round++) {
        double times[2];
        for (int turn = round; turn < round + 2; turn++)
            times[turn % 2] = time_loop(ways[turn % 2], queue, kernel, waits);
        printf("%.1f %.1f\n", times[0], times[1]);
    }
    return EXIT_DONE;
}
