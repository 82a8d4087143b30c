#include "worker/program/device.h"

#include "driver/direct/calls.h"
#include "driver/host.h"
#include "driver/library.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_PLATFORMS = 16, MOST_DEVICES = 256 };

static void make_drivers_private(const char *folder)
{
    setenv("TMPDIR", folder, 1);
    unsetenv("OPENCL_LAYERS");
    for (const driver *const *each = drivers; *each; each++)
        for (const driver_setting *setting = (*each)->worker_settings; setting && setting->name; setting++) {
            buffer own = {0};
            buffer_format(&own, "%s/%s", folder, setting->name);
            if (setting->value)
                setenv(setting->name, *setting->value ? setting->value : buffer_text(&own), 1);
            else
                unsetenv(setting->name);
            buffer_free(&own);
        }
}

/* As cl_khr_icd tells a loader to. */
static cl_uint list_platforms(void *library, cl_platform_id *platforms)
{
    void *(*find)(const char *name);
    cl_int (*list)(cl_uint room, cl_platform_id * platforms, cl_uint * count) = NULL;
    cl_uint count = 0;
    *(void **)&find = dlsym(library, "clGetExtensionFunctionAddress");
    if (find)
        *(void **)&list = find("clIcdGetPlatformIDsKHR");
    if (!list || list(0, NULL, &count) != CL_SUCCESS)
        return 0;
    count = count < MOST_PLATFORMS ? count : MOST_PLATFORMS;
    return count > 0 && list(count, platforms, NULL) == CL_SUCCESS ? count : 0;
}

static bool find_on_platform(worker_device *self, cl_platform_id platform, const char *wanted)
{
    cl_device_id ids[MOST_DEVICES];
    cl_uint count = 0;
    memcpy(&below, host_driver_functions((cl_device_id)(void *)platform), DRIVER_NUM_CALLS * sizeof(void *));
    below.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MOST_DEVICES, ids, &count);
    for (cl_uint i = 0; i < count && i < MOST_DEVICES; i++) {
        if (!target_identify(ids[i], &self->target) &&
            strcmp(digest_to_hex(self->target.digest).text, wanted) == 0)
            return true;
        target_free(&self->target);
    }
    return false;
}

bool worker_device_open(worker_device *self, const char *library, const char *wanted, const char *folder,
                        reason *why)
{
    make_drivers_private(folder);
    void *handle = dlopen(library, RTLD_LAZY | RTLD_LOCAL);
    if (!handle)
        return because(why, "the worker cannot load the driver: %s", dlerror());
    cl_platform_id platforms[MOST_PLATFORMS];
    bool found = false;
    for (cl_uint i = 0, count = list_platforms(handle, platforms); !found && i < count; i++)
        found = find_on_platform(self, platforms[i], wanted);
    if (!found)
        return because(why, "in the worker, %s has no device with the same identity", library);
    int error = 0;
    self->context = below.clCreateContext(NULL, 1, &self->target.id, NULL, NULL, &error);
    return self->context || because(why, "the worker cannot use the device: %s", clcache_strerror(error));
}
