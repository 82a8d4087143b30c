#include "driver/direct/calls.h"

#include "driver/library.h"

#include <string.h>

cl_icd_dispatch below;
_Thread_local unsigned own_calls;

void direct_calls_to(cl_platform_id platform)
{
    memcpy(&below, host_driver_functions((cl_device_id)(void *)platform), DRIVER_NUM_CALLS * sizeof(void *));
}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments make a definition
#define DOWN(result, name, parameters, arguments) \
    result CL_API_CALL name parameters            \
    {                                             \
        own_calls++;                              \
        result answer = below.name arguments;     \
        own_calls--;                              \
        return answer;                            \
    }
#define DOWN_QUERY(name, subject)                                                               \
    DOWN(cl_int, name, (subject handle, cl_uint query, size_t room, void *value, size_t *size), \
         (handle, query, room, value, size))
#define DOWN_PART_QUERY(name, subject, part)                                                                \
    DOWN(cl_int, name, (subject handle, part which, cl_uint query, size_t room, void *value, size_t *size), \
         (handle, which, query, room, value, size))
#define DOWN_COUNT(name, subject) DOWN(cl_int, name, (subject handle), (handle))
// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
DOWN_QUERY(clGetPlatformInfo, cl_platform_id)
DOWN_QUERY(clGetDeviceInfo, cl_device_id)
DOWN_QUERY(clGetContextInfo, cl_context)
DOWN_QUERY(clGetProgramInfo, cl_program)
DOWN_QUERY(clGetKernelInfo, cl_kernel)
DOWN_PART_QUERY(clGetProgramBuildInfo, cl_program, cl_device_id)
DOWN_PART_QUERY(clGetKernelArgInfo, cl_kernel, cl_uint)
DOWN_PART_QUERY(clGetKernelWorkGroupInfo, cl_kernel, cl_device_id)
DOWN_COUNT(clRetainProgram, cl_program)
DOWN_COUNT(clReleaseProgram, cl_program)
DOWN_COUNT(clReleaseKernel, cl_kernel)
DOWN_COUNT(clReleaseMemObject, cl_mem)
DOWN_COUNT(clReleaseCommandQueue, cl_command_queue)
DOWN(cl_program, clCreateProgramWithSource,
     (cl_context context, cl_uint count, const char **texts, const size_t *sizes, cl_int *error),
     (context, count, texts, sizes, error))
DOWN(cl_program, clCreateProgramWithIL, (cl_context context, const void *module, size_t size, cl_int *error),
     (context, module, size, error))
DOWN(cl_program, clCreateProgramWithBinary,
     (cl_context context, cl_uint count, const cl_device_id *ids, const size_t *sizes,
      const unsigned char **binaries, cl_int *statuses, cl_int *error),
     (context, count, ids, sizes, binaries, statuses, error))
DOWN(cl_int, clBuildProgram,
     (cl_program program, cl_uint count, const cl_device_id *ids, const char *options, build_callback notify,
      void *user),
     (program, count, ids, options, notify, user))
DOWN(cl_int, clCompileProgram,
     (cl_program program, cl_uint count, const cl_device_id *ids, const char *options, cl_uint num_headers,
      const cl_program *headers, const char **names, build_callback notify, void *user),
     (program, count, ids, options, num_headers, headers, names, notify, user))
DOWN(cl_program, clLinkProgram,
     (cl_context context, cl_uint count, const cl_device_id *ids, const char *options, cl_uint num_inputs,
      const cl_program *inputs, build_callback notify, void *user, cl_int *error),
     (context, count, ids, options, num_inputs, inputs, notify, user, error))
DOWN(cl_kernel, clCreateKernel, (cl_program program, const char *name, cl_int *error), (program, name, error))
DOWN(cl_int, clCreateKernelsInProgram, (cl_program program, cl_uint room, cl_kernel *kernels, cl_uint *count),
     (program, room, kernels, count))
DOWN(cl_int, clSetKernelArg, (cl_kernel kernel, cl_uint index, size_t size, const void *value),
     (kernel, index, size, value))
DOWN(cl_command_queue, clCreateCommandQueue,
     (cl_context context, cl_device_id id, cl_command_queue_properties properties, cl_int *error),
     (context, id, properties, error))
DOWN(cl_mem, clCreateBuffer, (cl_context context, cl_mem_flags flags, size_t size, void *host, cl_int *error),
     (context, flags, size, host, error))
DOWN(cl_int, clEnqueueNDRangeKernel,
     (cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset, const size_t *global,
      const size_t *local, cl_uint num_events, const cl_event *waits, cl_event *event),
     (queue, kernel, dimensions, offset, global, local, num_events, waits, event))
DOWN(cl_int, clEnqueueReadBuffer,
     (cl_command_queue queue, cl_mem memory, cl_bool blocking, size_t offset, size_t size, void *host,
      cl_uint num_events, const cl_event *waits, cl_event *event),
     (queue, memory, blocking, offset, size, host, num_events, waits, event))
// clang-format on
