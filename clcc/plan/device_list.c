#include "plan/device_list.h"

#include "driver/identify.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const struct {
    const char *name;
    cl_device_type type;
} types[] = {
    {"gpu", CL_DEVICE_TYPE_GPU}, {"cpu", CL_DEVICE_TYPE_CPU}, {"accelerator", CL_DEVICE_TYPE_ACCELERATOR}};

const char *device_type_name(cl_device_type type)
{
    for (size_t i = 0; i < LENGTH(types); i++)
        if (type & types[i].type)
            return types[i].name;
    return "other";
}

bool device_matches(const device *self, const char *which)
{
    if (!which || strcasecmp(which, "all") == 0)
        return true;
    for (size_t i = 0; i < LENGTH(types); i++)
        if (strcasecmp(which, types[i].name) == 0)
            return self->type & types[i].type;
    /* A number of one or two digits is an index. A longer one, such as 4090, is part of a name. */
    size_t digits = strspn(which, "0123456789");
    if (digits <= 2 && !which[digits])
        return digits > 0 && strtoul(which, NULL, 10) == self->index;
    return strcasestr(buffer_text(&self->device_info.name), which) ||
           strcasestr(buffer_text(&self->platform), which);
}

bool absent_device_matches(span name, const char *which)
{
    device absent = {.index = SIZE_MAX};
    buffer_add_span(&absent.device_info.name, name);
    bool matches = device_matches(&absent, which);
    buffer_free(&absent.device_info.name);
    return matches;
}

static void device_free(device *self)
{
    buffer_free(&self->platform);
    device_info_free(&self->device_info);
}

static void add_platform(cl_platform_id platform, const char *which, size_t *seen, device_list *devices)
{
    cl_uint count = 0;
    if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, NULL, &count) || count == 0)
        return;
    cl_device_id *ids = must(calloc(count, sizeof *ids));
    if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, ids, NULL))
        count = 0;
    for (cl_uint i = 0; i < count; i++) {
        device found = {.index = (*seen)++};
        clGetDeviceInfo(ids[i], CL_DEVICE_TYPE, sizeof found.type, &found.type, NULL);
        platform_text(ids[i], CL_PLATFORM_NAME, &found.platform);
        int error = device_identify(ids[i], &found.device_info);
        if (error)
            print_notice("device %zu does not answer queries: %s", found.index, clcache_strerror(error));
        if (!error && device_matches(&found, which))
            must(APPEND(*devices, found));
        else
            device_free(&found);
    }
    free(ids);
}

/* Returns the number of platforms. */
static cl_uint add_platforms(const char *which, size_t *seen, device_list *devices)
{
    cl_platform_id platforms[64];
    cl_uint count = 0;
    if (clGetPlatformIDs(LENGTH(platforms), platforms, &count))
        count = 0;
    for (cl_uint i = 0; i < count && i < LENGTH(platforms); i++)
        add_platform(platforms[i], which, seen, devices);
    return count;
}

void device_list_find(device_list *devices)
{
    add_platforms(NULL, &(size_t){0}, devices);
}

int device_list_load(const char *which, device_list *devices)
{
    size_t seen = 0;
    cl_uint count = add_platforms(which, &seen, devices);
    if (devices->count > 0)
        return EXIT_DONE;
    if (seen > 0)
        return complain(EXIT_UNAVAILABLE, "no device matches \"%s\"; \"clcc devices\" lists %zu", which,
                        seen);

    reason why = {"install an OpenCL driver, such as Debian's pocl-opencl-icd"};
    for (const driver *const *each = drivers; *each; each++)
        if ((*each)->why_absent && (*each)->why_absent(&why))
            break;
    return complain(EXIT_UNAVAILABLE, "there is no OpenCL %s; %s", count > 0 ? "device" : "platform",
                    why.text);
}

void device_list_free(device_list *devices)
{
    EACH (each, *devices)
        device_free(each);
    LIST_FREE(*devices);
}
