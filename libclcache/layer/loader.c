/* The two sides that face the loader: the entry points that it calls, and the library's OpenCL calls. */
#include "layer/journal.h"
#include "layer/layer.h"

#include <CL/cl_layer.h>
#include <string.h>

#define EXPORTED __attribute__((visibility("default")))
#define NUM_CALLS (sizeof(cl_icd_dispatch) / sizeof(void *))

/* The Khronos loader's newer entry points, which older headers lack. */
EXPORTED cl_int CL_API_CALL clInitLayerWithProperties(cl_uint num_entries,
                                                      const cl_icd_dispatch *target_dispatch,
                                                      cl_uint *num_entries_ret,
                                                      const cl_icd_dispatch **layer_dispatch_ret,
                                                      const cl_properties *properties);
EXPORTED cl_int CL_API_CALL clDeinitLayer(void);

cl_icd_dispatch below;
static cl_icd_dispatch ours;
static bool is_installed;

EXPORTED cl_int CL_API_CALL clGetLayerInfo(cl_layer_info param_name, size_t param_value_size,
                                           void *param_value, size_t *param_value_size_ret)
{
    static const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
    static const char name[] = "clcache " CLCACHE_VERSION;
    if (param_name != CL_LAYER_API_VERSION && param_name != CL_LAYER_NAME)
        return CL_INVALID_VALUE;
    span answer = param_name == CL_LAYER_NAME ? (span){name, sizeof name}
                                              : (span){(const char *)&version, sizeof version};
    return reply(answer, param_value_size, param_value, param_value_size_ret);
}

static cl_int install(cl_uint num_entries, const cl_icd_dispatch *next, cl_uint *num_ours,
                      const cl_icd_dispatch **calls)
{
    size_t needed = offsetof(cl_icd_dispatch, clSetProgramSpecializationConstant) / sizeof(void *) + 1;
    if (!next || !num_ours || !calls || num_entries < needed)
        return CL_INVALID_VALUE;
    cl_icd_dispatch given = {0};
    memcpy(&given, next, needed * sizeof(void *));
    /* A process may hold two loaders, and there is only one way down. The second does without the layer. */
    if (is_installed && memcmp(&given, &below, sizeof below) != 0)
        return CL_INVALID_OPERATION;
    if (!is_installed) {
        below = given;
        intercept_contexts(&ours);
        intercept_handles(&ours);
        intercept_builds(&ours);
        intercept_queries(&ours);
        intercept_extensions(&ours);
        if (journal_open())
            intercept_launches(&ours);
        journal_note(EVENT_LOADED, span_of(""));
    }
    is_installed = true;
    *num_ours = NUM_CALLS;
    *calls = &ours;
    return CL_SUCCESS;
}

EXPORTED cl_int CL_API_CALL clInitLayer(cl_uint num_entries, const cl_icd_dispatch *target_dispatch,
                                        cl_uint *num_entries_ret, const cl_icd_dispatch **layer_dispatch_ret)
{
    return install(num_entries, target_dispatch, num_entries_ret, layer_dispatch_ret);
}

cl_int CL_API_CALL clInitLayerWithProperties(cl_uint num_entries, const cl_icd_dispatch *target_dispatch,
                                             cl_uint *num_entries_ret,
                                             const cl_icd_dispatch **layer_dispatch_ret,
                                             const cl_properties *properties)
{
    return properties && properties[0]
               ? CL_INVALID_PROPERTY
               : install(num_entries, target_dispatch, num_entries_ret, layer_dispatch_ret);
}

/* Called while the process exits, when a driver may already be half gone: nothing is released. */
cl_int CL_API_CALL clDeinitLayer(void)
{
    is_installed = false;
    return CL_SUCCESS;
}

/* The layer does not link to a loader, which might not be the application's. These private definitions send
 * the library's calls down, past the layer itself. */
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments make a definition
#define DOWN(result, name, parameters, arguments) \
    result CL_API_CALL name parameters            \
    {                                             \
        return below.name arguments;              \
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
