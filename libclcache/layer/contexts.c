/* Contexts: their error callbacks, and what a driver does while it creates one. Some drivers compile then,
 * which clcache_prepare() spares them, and many read their variables. */
#include "layer/contexts.h"

#include "driver/variables.h"
#include "layer/layer.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

typedef void(CL_CALLBACK *error_callback)(const char *text, const void *detail, size_t size, void *user);

typedef struct {
    error_callback notify;
    void *user;
} listener;

_Thread_local unsigned own_calls;

/* A driver may call back until a context is gone, and does not always say when that is. So listeners are
 * kept, and contexts with the same callback and data share one. Under the lock of the handles. */
static void *listeners;

static int by_bytes(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(listener));
}

static void CL_CALLBACK forward_error(const char *text, const void *detail, size_t size, void *user)
{
    const listener *application = user;
    if (own_calls == 0)
        application->notify(text, detail, size, application->user);
}

/* What to give the driver in place of the application's callback and its data. */
static listener filtered(error_callback notify, void *user)
{
    listener given = {notify, user};
    listener *copy = notify ? malloc(sizeof *copy) : NULL;
    if (!copy)
        return given;
    *copy = given;
    handles_lock();
    listener **slot = tsearch(copy, &listeners, by_bytes);
    listener *kept = slot ? *slot : NULL;
    handles_unlock();
    if (kept != copy)
        free(copy);
    return kept ? (listener){forward_error, kept} : given;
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
    listener ours = filtered(notify, user);
    return below.clCreateContext(properties, count, ids, ours.notify, ours.user, error);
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
    listener ours = filtered(notify, user);
    return below.clCreateContextFromType(properties, type, ours.notify, ours.user, error);
}

void intercept_contexts(cl_icd_dispatch *calls)
{
    variables_observe_start();
    calls->clGetDeviceIDs = get_devices;
    calls->clCreateContext = create_context;
    calls->clCreateContextFromType = create_from_type;
}
