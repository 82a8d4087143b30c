/* A function that an application looks up by its name does not pass through a layer, and would see the
 * unbuilt program and not its substitute. So for the extension functions that take a program, which SYCL
 * runtimes use, the lookup returns a function of ours. */
#include "layer/handles.h"
#include "layer/layer.h"

#include <string.h>

typedef void (*function)(void);

/* Returns the driver's function of this name, or NULL if it has none. Changes *handle to the program that has
 * the kernels. */
static function resolve(const char *name, cl_program *handle)
{
    known_program *program = program_find(*handle);
    if (program) {
        pthread_rwlock_rdlock(&program->use);
        *handle = program_executable(program);
        pthread_rwlock_unlock(&program->use);
    }
    device_id_list devices = {0};
    cl_platform_id platform = NULL;
    if (!program_list_devices(*handle, &devices) && devices.count > 0)
        below.clGetDeviceInfo(devices.items[0], CL_DEVICE_PLATFORM, sizeof platform, &platform, NULL);
    LIST_FREE(devices);
    void *address = platform ? below.clGetExtensionFunctionAddressForPlatform(platform, name) : NULL;
    function found;
    memcpy(&found, &address, sizeof found);
    return found;
}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments make a definition
#define REDIRECT(name, parameters, arguments)                                                   \
    static cl_int CL_API_CALL redirect_##name parameters                                        \
    {                                                                                           \
        function found = resolve(#name, &program);                                              \
        return found ? ((cl_int(CL_API_CALL *) parameters)found)arguments : CL_INVALID_PROGRAM; \
    }
#define REDIRECT_VARIABLE(name)                                                                              \
    REDIRECT(name,                                                                                           \
             (cl_command_queue queue, cl_program program, const char *symbol, cl_bool blocking, size_t size, \
              size_t offset, void *host, cl_uint num_events, const cl_event *waits, cl_event *event),        \
             (queue, program, symbol, blocking, size, offset, host, num_events, waits, event))
#define REDIRECT_PIPE(name)                                                                                 \
    REDIRECT(name,                                                                                          \
             (cl_command_queue queue, cl_program program, const char *symbol, cl_bool blocking, void *host, \
              size_t size, cl_uint num_events, const cl_event *waits, cl_event *event),                     \
             (queue, program, symbol, blocking, host, size, num_events, waits, event))
// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
REDIRECT(clGetDeviceFunctionPointerINTEL,
         (cl_device_id device, cl_program program, const char *symbol, cl_ulong *address),
         (device, program, symbol, address))
REDIRECT(clGetDeviceGlobalVariablePointerINTEL,
         (cl_device_id device, cl_program program, const char *symbol, size_t *size, void **address),
         (device, program, symbol, size, address))
REDIRECT_VARIABLE(clEnqueueReadGlobalVariableINTEL)
REDIRECT_VARIABLE(clEnqueueWriteGlobalVariableINTEL)
REDIRECT_PIPE(clEnqueueReadHostPipeINTEL)
REDIRECT_PIPE(clEnqueueWriteHostPipeINTEL)

#define ROW(name) {#name, (function)redirect_##name}
// clang-format on

static const struct {
    const char *name;
    function ours;
} redirected[] = {
    {"clSetProgramSpecializationConstant", (function)program_set_constant},
    ROW(clGetDeviceFunctionPointerINTEL),
    ROW(clGetDeviceGlobalVariablePointerINTEL),
    ROW(clEnqueueReadGlobalVariableINTEL),
    ROW(clEnqueueWriteGlobalVariableINTEL),
    ROW(clEnqueueReadHostPipeINTEL),
    ROW(clEnqueueWriteHostPipeINTEL),
};

static void *choose(const char *name, void *address)
{
    for (size_t i = 0; address && i < LENGTH(redirected); i++)
        if (strcmp(name, redirected[i].name) == 0)
            memcpy(&address, &redirected[i].ours, sizeof address);
    return address;
}

static void *CL_API_CALL get_address(const char *name)
{
    return choose(name, below.clGetExtensionFunctionAddress(name));
}

static void *CL_API_CALL get_platform_address(cl_platform_id platform, const char *name)
{
    return choose(name, below.clGetExtensionFunctionAddressForPlatform(platform, name));
}

void intercept_extensions(cl_icd_dispatch *calls)
{
    calls->clGetExtensionFunctionAddress = get_address;
    calls->clGetExtensionFunctionAddressForPlatform = get_platform_address;
}
