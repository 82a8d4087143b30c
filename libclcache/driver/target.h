/* A device, and all about it and its driver that decides the code it gets. */
#ifndef DRIVER_TARGET_H
#define DRIVER_TARGET_H

#include "base/digest.h"
#include "driver/host.h"
#include "driver/vendor.h"

typedef struct isa isa;

struct target {
    cl_device_id id;
    const isa *isa; /* NULL for a device that is present: see isa.h */
    const vendor *vendor;
    const driver *driver; /* the vendor's */
    buffer name;
    host_library library;   /* the driver's */
    buffer identity;        /* lines of "label<tab>value": the device's half of the key */
    digest digest;          /* of the identity */
    buffer former_identity; /* see cache/former_key.h; empty as a rule */
    buffer stored;          /* the identity as an entry holds it: see identity.h */
    reason doubt;           /* why nothing can be keyed for it; empty as a rule */
    buffer added_options;   /* what variables add to the options of every build */
    bool missed_a_variable; /* one was set and removed unseen, and the driver may have read it */
};

#define MISSED_VARIABLE_REASON \
    "the process set an environment variable and removed it again, and the driver may have read it"

/* Keeps the first reason. */
#define device_doubt(self, ...) ((self)->doubt.text[0] ? (void)0 : reason_set(&(self)->doubt, __VA_ARGS__))

void target_free(target *self);

bool device_takes_spirv(cl_device_id device);

/* Append a string property. */
int device_text(cl_device_id device, cl_device_info property, buffer *out);
int platform_text(cl_device_id device, cl_platform_info property, buffer *out);

#endif
