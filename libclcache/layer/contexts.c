/* The layer's calls for contexts. They restore what NVIDIA's driver would compile while it creates one, note
 * the environment variables that drivers read at that time, and hide the layer's own calls and programs from
 * the application. */
#include "driver/variables.h"
#include "layer/handles.h"
#include "layer/layer.h"

typedef void(CL_CALLBACK *error_callback)(const char *text, const void *detail, size_t size, void *user);

/* An application's error callback must not hear of errors in the layer's own calls, so the driver gets a
 * filter in its place. Each callback needs a filter function of its own: the user data cannot lead to the
 * callback, because Oclgrind 21.10 passes that in the wrong argument. */
static _Atomic error_callback callbacks[8];

#define FILTER(slot)                                                                                     \
    static void CL_CALLBACK filter_##slot(const char *text, const void *detail, size_t size, void *user) \
    {                                                                                                    \
        if (own_calls == 0)                                                                              \
            atomic_load (&callbacks[slot])(text, detail, size, user);                                    \
    }
// clang-format off
FILTER(0) FILTER(1) FILTER(2) FILTER(3) FILTER(4) FILTER(5) FILTER(6) FILTER(7)

static const error_callback filters[] = {filter_0, filter_1, filter_2, filter_3, filter_4, filter_5, filter_6, filter_7};
// clang-format on

/* Returns the filter for a callback. When all filters are taken, the callback is used unfiltered. */
static error_callback filtered(error_callback notify)
{
    for (size_t i = 0; notify && i < LENGTH(filters); i++) {
        error_callback held = NULL;
        if (atomic_compare_exchange_strong(&callbacks[i], &held, notify) || held == notify)
            return filters[i];
    }
    return notify;
}

static cl_int CL_API_CALL get_devices(cl_platform_id platform, cl_device_type type, cl_uint room,
                                      cl_device_id *ids, cl_uint *count)
{
    variables_observe();
    return below.clGetDeviceIDs(platform, type, room, ids, count);
}

static cl_context CL_API_CALL create_context(const cl_context_properties *properties, cl_uint count,
                                             const cl_device_id *ids, error_callback notify, void *user,
                                             cl_int *error)
{
    for (cl_uint i = 0; ids && i < count; i++)
        clcache_prepare(NULL, ids[i]);
    return below.clCreateContext(properties, count, ids, filtered(notify), user, error);
}

static cl_context CL_API_CALL create_from_type(const cl_context_properties *properties, cl_device_type type,
                                               error_callback notify, void *user, cl_int *error)
{
    cl_platform_id platform = NULL;
    for (const cl_context_properties *each = properties; each && each[0]; each += 2)
        if (each[0] == CL_CONTEXT_PLATFORM)
            platform = (cl_platform_id)each[1]; // NOLINT(performance-no-int-to-ptr): as OpenCL has it
    cl_device_id first;
    if (get_devices(platform, type, 1, &first, NULL) == CL_SUCCESS)
        clcache_prepare(NULL, first);
    return below.clCreateContextFromType(properties, type, filtered(notify), user, error);
}

/* Returns how many references to its context a program holds on this driver: 1 or 0. */
static cl_uint references_of_a_program(cl_context context)
{
    cl_uint with = 0;
    cl_uint without = 0;
    cl_program probe = clCreateProgramWithSource(context, 1, &(const char *){" "}, NULL, NULL);
    if (!probe)
        return 0;
    clGetContextInfo(context, CL_CONTEXT_REFERENCE_COUNT, sizeof with, &with, NULL);
    clReleaseProgram(probe);
    clGetContextInfo(context, CL_CONTEXT_REFERENCE_COUNT, sizeof without, &without, NULL);
    return with == without + 1;
}

/* Leaves the substitutes out of the reference count. */
static cl_int CL_API_CALL get_context_info(cl_context context, cl_context_info query, size_t room,
                                           void *value, size_t *size)
{
    cl_int error = below.clGetContextInfo(context, query, room, value, size);
    cl_uint hidden = !error && value && query == CL_CONTEXT_REFERENCE_COUNT ? substitutes_count(context) : 0;
    if (hidden > 0 && *(cl_uint *)value > hidden)
        *(cl_uint *)value -= hidden * references_of_a_program(context);
    return error;
}

void intercept_contexts(cl_icd_dispatch *calls)
{
    variables_observe_start();
    calls->clGetDeviceIDs = get_devices;
    calls->clGetContextInfo = get_context_info;
    calls->clCreateContext = create_context;
    calls->clCreateContextFromType = create_from_type;
}
