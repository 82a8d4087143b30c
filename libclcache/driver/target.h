/* A device, and all about it and its driver that decides the code it gets. */
#ifndef DRIVER_TARGET_H
#define DRIVER_TARGET_H

#include "base/digest.h"
#include "driver/vendors.h"

struct target {
    cl_device_id id;
    const vendor *vendor;
    const driver *driver; /* the vendor's */
    buffer name;
    buffer identity; /* lines of "label<tab>value" */
    digest digest;   /* of the identity */
    reason doubt;    /* why nothing can be keyed for it; empty as a rule */
};

/* Free the target after an error too. */
int target_identify(cl_device_id device, target *out);
void target_free(target *self);

/* Adds to a set those of the shapes that matter on this device. */
void target_shapes(const target *self, span shapes, buffer *set);

/* Whether a "NAME=VALUE" decides which devices a worker sees, or what their drivers compile. */
bool variable_concerns_devices(const char *variable);

bool device_takes_spirv(cl_device_id device);

/* Append a string property. */
int device_text(cl_device_id device, cl_device_info property, buffer *out);
int platform_text(cl_device_id device, cl_platform_info property, buffer *out);

#endif
