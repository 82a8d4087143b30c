/* Acts as a recent Khronos loader does: starts the layer at the given path with clInitLayerWithProperties(),
 * builds a program through it, ends it and starts it again. It prints each answer. */
#include "cli/command.h"

#include <CL/cl_layer.h>
#include <dlfcn.h>
#include <string.h>

typedef cl_int start_function(cl_uint, const cl_icd_dispatch *, cl_uint *, const cl_icd_dispatch **,
                              const cl_properties *);

static void find(void *layer, const char *name, void *function)
{
    void *symbol = must(dlsym(layer, name));
    memcpy(function, &symbol, sizeof symbol);
}

int main(int argc, char **argv)
{
    void *layer = argc > 1 ? dlopen(argv[1], RTLD_NOW) : NULL;
    cl_platform_id platform;
    cl_device_id device;
    if (!layer || clGetPlatformIDs(1, &platform, NULL) ||
        clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL))
        return complain(EXIT_UNAVAILABLE, "there is no layer or no device");
    start_function *start;
    cl_int (*end)(void);
    find(layer, "clInitLayerWithProperties", &start);
    find(layer, "clDeinitLayer", &end);

    const cl_icd_dispatch *drivers = *(cl_icd_dispatch **)(void *)device;
    const cl_icd_dispatch *calls = NULL;
    const cl_icd_dispatch other = {0};
    const cl_uint size = sizeof other / sizeof(void *);
    cl_uint count = 0;
    printf("short table %d\n", start(10, drivers, &count, &calls, NULL));
    printf("unknown property %d\n", start(size, drivers, &count, &calls, (const cl_properties[]){1, 1, 0}));
    for (int life = 0; life < 2; life++) {
        if (start(size, drivers, &count, &calls, NULL))
            return complain(EXIT_FAILED, "the layer did not start");
        printf("second loader %d\n", start(size, &other, &count, &calls, NULL));
        const char *source = "kernel void f(global int *out) { *out = 1; }";
        cl_context context = calls->clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
        cl_program program = calls->clCreateProgramWithSource(context, 1, &source, NULL, NULL);
        printf("build %d\n", calls->clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
        calls->clReleaseProgram(program);
        clReleaseContext(context);
        printf("end %d\n", end());
    }
    return EXIT_DONE;
}
