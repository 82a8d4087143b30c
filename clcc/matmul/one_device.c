#include "matmul/one_device.h"

/* Oclgrind claims to be every type at once. It ranks last, since it is far too slow to be a default. */
static int preference(const device *each)
{
    cl_device_type type = each->type & (CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_CPU);
    return type == CL_DEVICE_TYPE_GPU ? 2 : type == CL_DEVICE_TYPE_CPU;
}

int one_device_open(one_device *self, const char *which)
{
    *self = (one_device){0};
    int status = device_list_load(which, &self->matches);
    if (status)
        return status;
    self->chosen = self->matches.items;
    EACH (each, self->matches)
        if (preference(each) > preference(self->chosen))
            self->chosen = each;

    clcache_prepare(NULL, self->chosen->device_info.id);
    int error;
    self->context = clCreateContext(NULL, 1, &self->chosen->device_info.id, NULL, NULL, &error);
    if (!error)
        self->queue = clCreateCommandQueue(self->context, self->chosen->device_info.id, 0, &error);
    return error ? complain(EXIT_UNAVAILABLE, "cannot use %s: %s",
                            buffer_text(&self->chosen->device_info.name), clcache_strerror(error))
                 : EXIT_DONE;
}

void one_device_close(one_device *self)
{
    if (self->queue)
        clReleaseCommandQueue(self->queue);
    if (self->context)
        clReleaseContext(self->context);
    device_list_free(&self->matches);
}
