#include "worker/program/device.h"

#include "base/file.h"
#include "driver/direct/calls.h"
#include "driver/identify.h"
#include "driver/isa.h"
#include "driver/variables.h"

#include <dlfcn.h>
#include <limits.h>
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

/* Asks a driver for its platforms in the way that cl_khr_icd prescribes for a loader. */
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

/* Some drivers list absent devices only in a context that asks for them. */
static size_t list_devices(cl_platform_id platform, const cl_context_properties *properties,
                           cl_device_id *ids)
{
    cl_uint count = 0;
    size_t size = 0;
    if (!properties) {
        below.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MOST_DEVICES, ids, &count);
        return count < MOST_DEVICES ? count : MOST_DEVICES;
    }
    cl_context all = below.clCreateContextFromType(properties, CL_DEVICE_TYPE_ALL, NULL, NULL, NULL);
    if (!all || clGetContextInfo(all, CL_CONTEXT_DEVICES, MOST_DEVICES * sizeof *ids, ids, &size))
        return 0;
    return size / sizeof *ids;
}

typedef struct {
    const isa *set; /* NULL for a device that is present */
    const char *digest;
} wanted_device;

static bool is_wanted(const device_info *device, wanted_device wanted)
{
    const isa *set = wanted.set;
    if (set && (isa_family_of(device) != set->family || !set->family->is(device, set)))
        return false;
    return strcmp(digest_to_hex(set ? isa_digest(set, device) : device->digest).text, wanted.digest) == 0;
}

/* Returns false if the platform lacks the device. Otherwise sets either the context or *error. */
static bool open_on_platform(worker_device *self, cl_platform_id platform, wanted_device wanted, int *error)
{
    const cl_context_properties listing[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)platform,
                                             wanted.set ? wanted.set->family->listing_property : 0, 1, 0};
    const cl_context_properties *properties = listing[2] ? listing : NULL;
    cl_device_id ids[MOST_DEVICES];
    direct_calls_to(platform);
    for (size_t i = 0, count = list_devices(platform, properties, ids); i < count; i++) {
        if (!device_identify(ids[i], &self->device_info) && is_wanted(&self->device_info, wanted)) {
            self->context = below.clCreateContext(properties, 1, &ids[i], NULL, NULL, error);
            return true;
        }
        device_info_free(&self->device_info);
    }
    return false;
}

static bool open_in_library(worker_device *self, const char *library, wanted_device wanted, reason *why)
{
    void *handle = dlopen(library, RTLD_LAZY | RTLD_LOCAL);
    if (!handle)
        return wanted.set ? because(why, "%s", dlerror())
                          : because(why, "the worker cannot load the driver: %s", dlerror());
    cl_platform_id platforms[MOST_PLATFORMS];
    int error = 0;
    for (cl_uint i = 0, count = list_platforms(handle, platforms); i < count; i++)
        if (open_on_platform(self, platforms[i], wanted, &error))
            return self->context ||
                   because(why, "the worker cannot use the device: %s", clcache_strerror(error));
    return wanted.set ? because(why, "%s offers no such device", library)
                      : because(why, "in the worker, %s has no device with the same identity", library);
}

typedef struct {
    const char *name;
    buffer path;
} library_search;

static void read_icd_file(void *user, const char *path, const char *name)
{
    library_search *self = user;
    buffer text = {0};
    if (self->path.size == 0 && strstr(name, ".icd") && file_read(path, PATH_MAX, &text) == 0 &&
        span_starts_with(span_of(path_name(buffer_text(&text))), self->name))
        buffer_add(&self->path, text.data, strcspn(text.data, "\r\n"));
    buffer_free(&text);
}

/* Looks for the driver's library in the ICD files, and falls back on its bare name. The system's folder is
 * searched even if OCL_ICD_VENDORS names another one, because a user has no reason to put a driver without
 * hardware there. */
static void find_library(library_search *search)
{
    const char *chosen = getenv("OCL_ICD_VENDORS");
    if (chosen)
        folder_each(chosen, read_icd_file, search);
    folder_each("/etc/OpenCL/vendors", read_icd_file, search);
    if (search->path.size == 0)
        buffer_add_text(&search->path, search->name);
}

static bool put_variable(const char *name, const char *value)
{
    return (value ? setenv(name, value, 1) : unsetenv(name)) == 0;
}

static bool open_absent(worker_device *self, const char *library, wanted_device wanted, reason *why)
{
    const isa_family *family = wanted.set->family;
    library_search search = {family->library, .path = {0}};
    bool is_open = false;
    if (family->simulate)
        family->simulate(wanted.set, put_variable);
    variables_observe();
    if (family->open_platform) {
        cl_platform_id platform = family->open_platform(wanted.set, why);
        is_open =
            platform &&
            (open_on_platform(self, platform, wanted, &(int){0}) ||
             because(why,
                     "the worker sees other values of the driver's environment variables than its caller"));
    } else {
        if (!*library)
            find_library(&search);
        is_open = open_in_library(self, *library ? library : buffer_text(&search.path), wanted, why);
    }
    buffer_free(&search.path);
    if (!is_open)
        return because(why, "cannot compile for %s: %s; that needs %s", wanted.set->name, why->text,
                       family->package);
    self->device_info.isa = wanted.set;
    self->device_info.driver = family->driver;
    return !self->device_info.doubt.text[0] ||
           because(why, "cannot compile for %s: %s", wanted.set->name, self->device_info.doubt.text);
}

bool worker_device_open(worker_device *self, const char *library, const char *wanted, const char *folder,
                        reason *why)
{
    make_drivers_private(folder);
    const char *separator = strchr(wanted, '=');
    const isa *set = separator ? isa_find((span){wanted, (size_t)(separator - wanted)}) : NULL;
    return set ? open_absent(self, library, (wanted_device){set, separator + 1}, why)
               : open_in_library(self, library, (wanted_device){NULL, wanted}, why);
}
