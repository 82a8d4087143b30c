#include "driver/device_info.h"

#include <string.h>

/* Asks the platform, or the device if `platform` is NULL. */
static int add_text_answer(cl_platform_id platform, cl_device_id device, cl_uint property, buffer *out)
{
    size_t start = out->size;
    size_t size = 0;
    int error = platform ? clGetPlatformInfo(platform, property, 0, NULL, &size)
                         : clGetDeviceInfo(device, property, 0, NULL, &size);
    if (error || size == 0)
        return error;
    char *room = buffer_extend(out, size);
    if (!room)
        return CL_OUT_OF_HOST_MEMORY;
    error = platform ? clGetPlatformInfo(platform, property, size, room, NULL)
                     : clGetDeviceInfo(device, property, size, room, NULL);
    buffer_truncate(out, start + (error ? 0 : strlen(room)));
    return error;
}

int device_text(cl_device_id device, cl_device_info property, buffer *out)
{
    return add_text_answer(NULL, device, property, out);
}

int platform_text(cl_device_id device, cl_platform_info property, buffer *out)
{
    cl_platform_id platform = NULL;
    int error = clGetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof platform, &platform, NULL);
    return error ? error : add_text_answer(platform, device, property, out);
}

bool device_takes_spirv(cl_device_id device)
{
    buffer versions = {0};
    device_text(device, CL_DEVICE_IL_VERSION, &versions);
    bool taken = span_contains(buffer_span(&versions), "SPIR-V");
    buffer_free(&versions);
    return taken;
}

void device_info_free(device_info *self)
{
    buffer_free(&self->name);
    buffer_free(&self->identity);
    buffer_free(&self->former_identity);
    buffer_free(&self->stored);
    buffer_free(&self->added_options);
}
