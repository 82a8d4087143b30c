/* Some drivers compile while they create a context, and clcache_prepare() spares them that. */
#include "layer/layer.h"

typedef void(CL_CALLBACK *error_callback)(const char *text, const void *detail, size_t size, void *user);

static cl_context CL_API_CALL create_context(const cl_context_properties *properties, cl_uint count,
                                             const cl_device_id *ids, error_callback notify, void *user,
                                             cl_int *error)
{
    for (cl_uint i = 0; ids && i < count; i++)
        clcache_prepare(NULL, ids[i]);
    return below.clCreateContext(properties, count, ids, notify, user, error);
}

static cl_context CL_API_CALL create_from_type(const cl_context_properties *properties, cl_device_type type,
                                               error_callback notify, void *user, cl_int *error)
{
    cl_platform_id platform = NULL;
    for (const cl_context_properties *each = properties; each && each[0]; each += 2)
        if (each[0] == CL_CONTEXT_PLATFORM)
            platform = (cl_platform_id)each[1]; // NOLINT(performance-no-int-to-ptr): as OpenCL has it
    cl_device_id first;
    if (below.clGetDeviceIDs(platform, type, 1, &first, NULL) == CL_SUCCESS)
        clcache_prepare(NULL, first);
    return below.clCreateContextFromType(properties, type, notify, user, error);
}

void intercept_contexts(cl_icd_dispatch *calls)
{
    calls->clCreateContext = create_context;
    calls->clCreateContextFromType = create_from_type;
}
