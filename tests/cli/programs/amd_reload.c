/* Loads a code object on one of the offline devices of AMD's runtime, and prints the names of its kernels. */
#include "base/file.h"
#include "driver/program.h"

#include <stdio.h>
#include <string.h>

enum { CONTEXT_OFFLINE_DEVICES = 0x403F, MOST = 256 };

static bool reload(cl_context context, cl_device_id id, const char *wanted, span binary)
{
    buffer name = {0};
    buffer kernels = {0};
    cl_program program = NULL;
    bool done = !device_text(id, CL_DEVICE_NAME, &name) && strcmp(buffer_text(&name), wanted) == 0 &&
                !program_load((device_set){context, 1, &id, NULL}, &binary, "", &program) &&
                !program_kernel_names(program, &kernels) &&
                clCreateKernel(program, buffer_text(&kernels), NULL) && puts(kernels.data) >= 0;
    buffer_free(&name);
    buffer_free(&kernels);
    return done;
}

int main(int argc, char **argv)
{
    static buffer binary;
    cl_platform_id platforms[MOST];
    cl_uint count = 0;
    if (argc != 3 || file_read(argv[2], SIZE_MAX, &binary) || clGetPlatformIDs(MOST, platforms, &count))
        return 2;
    for (cl_uint i = 0; i < count; i++) {
        const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)platforms[i],
                                                    CONTEXT_OFFLINE_DEVICES, 1, 0};
        cl_context context = clCreateContextFromType(properties, CL_DEVICE_TYPE_ALL, NULL, NULL, NULL);
        cl_device_id ids[MOST];
        size_t size = 0;
        if (context)
            clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof ids, ids, &size);
        for (size_t j = 0; j < size / sizeof *ids; j++)
            if (reload(context, ids[j], argv[1], buffer_span(&binary)))
                return 0;
    }
    return 1;
}
