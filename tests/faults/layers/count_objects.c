/* A loader layer that counts references to programs and kernels, and prints at exit how many were not given
 * back. A leak checker cannot tell those from what a driver keeps for itself. */
#include "small_layer.h"

#include <stdatomic.h>
#include <stdio.h>

static atomic_long taken;
static atomic_long given_back;

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments make a definition
#define CREATES(result, name, parameters, arguments)  \
    static result CL_API_CALL count_##name parameters \
    {                                                 \
        result made = below.name arguments;           \
        taken += made != NULL;                        \
        return made;                                  \
    }
#define CHANGES(name, type, counter)                    \
    static cl_int CL_API_CALL count_##name(type handle) \
    {                                                   \
        counter++;                                      \
        return below.name(handle);                      \
    }
// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
CREATES(cl_program, clCreateProgramWithSource,
        (cl_context c, cl_uint n, const char **texts, const size_t *sizes, cl_int *e), (c, n, texts, sizes, e))
CREATES(cl_program, clCreateProgramWithIL, (cl_context c, const void *il, size_t size, cl_int *e), (c, il, size, e))
CREATES(cl_program, clCreateProgramWithBinary,
        (cl_context c, cl_uint n, const cl_device_id *ids, const size_t *sizes, const unsigned char **data,
         cl_int *statuses, cl_int *e), (c, n, ids, sizes, data, statuses, e))
CREATES(cl_program, clLinkProgram,
        (cl_context c, cl_uint n, const cl_device_id *ids, const char *options, cl_uint count, const cl_program *in,
         void(CL_CALLBACK *notify)(cl_program, void *), void *user, cl_int *e),
        (c, n, ids, options, count, in, notify, user, e))
CREATES(cl_kernel, clCreateKernel, (cl_program program, const char *name, cl_int *e), (program, name, e))
CREATES(cl_kernel, clCloneKernel, (cl_kernel kernel, cl_int *e), (kernel, e))
CHANGES(clRetainProgram, cl_program, taken)
CHANGES(clRetainKernel, cl_kernel, taken)
CHANGES(clReleaseProgram, cl_program, given_back)
CHANGES(clReleaseKernel, cl_kernel, given_back)

static cl_int CL_API_CALL count_clCreateKernelsInProgram(cl_program program, cl_uint room, cl_kernel *kernels, cl_uint *count)
// clang-format on
{
    cl_uint made = 0;
    cl_int error = below.clCreateKernelsInProgram(program, room, kernels, &made);
    taken += !error && kernels ? made : 0;
    if (count)
        *count = made;
    return error;
}

__attribute__((destructor)) static void report(void)
{
    if (taken > 0)
        fprintf(stderr, "references left: %ld\n", taken - given_back);
}

static void intercept(void)
{
#define COUNTED(name) ours.name = count_##name
    COUNTED(clCreateProgramWithSource);
    COUNTED(clCreateProgramWithIL);
    COUNTED(clCreateProgramWithBinary);
    COUNTED(clLinkProgram);
    COUNTED(clCreateKernel);
    COUNTED(clCloneKernel);
    COUNTED(clCreateKernelsInProgram);
    COUNTED(clRetainProgram);
    COUNTED(clRetainKernel);
    COUNTED(clReleaseProgram);
    COUNTED(clReleaseKernel);
}
