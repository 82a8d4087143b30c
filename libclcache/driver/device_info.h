/* What is known about one device: its driver, and everything about the two that decides which code the device
 * gets. driver/identify.h fills this in for a present device, and driver/isa.h for a target.
 * - The identity is the list of properties that makes up the device's half of every key.
 * - A doubt is a reason to think that the identity misses something. With one, the cache is bypassed. */
#ifndef DRIVER_DEVICE_INFO_H
#define DRIVER_DEVICE_INFO_H

#include "base/digest.h"
#include "driver/host.h"
#include "driver/vendor.h"

typedef struct isa isa;

struct device_info {
    cl_device_id id;
    const isa *isa; /* the target that this describes; NULL for a present device */
    const vendor *vendor;
    const driver *driver;
    buffer name;
    host_library library;   /* the shared library that holds the driver */
    buffer identity;        /* properties: see base/property.h */
    digest digest;          /* of the identity */
    buffer former_identity; /* usually empty: see cache/former_key.h */
    buffer stored;          /* the identity as an entry holds it: see identity.h */
    reason doubt;           /* usually empty */
    buffer added_options;   /* what environment variables add to the options of every build */
    bool missed_a_variable; /* see MISSED_VARIABLE_REASON */
};

#define MISSED_VARIABLE_REASON \
    "the process set an environment variable and removed it again, and the driver may have read it"

/* Sets the doubt from a printf format, unless there is one already. */
#define device_doubt(self, ...) ((self)->doubt.text[0] ? (void)0 : reason_set(&(self)->doubt, __VA_ARGS__))

void device_info_free(device_info *self);

bool device_takes_spirv(cl_device_id device);

/* These append the text that a query returns, for the device or for its platform. */
int device_text(cl_device_id device, cl_device_info property, buffer *out);
int platform_text(cl_device_id device, cl_platform_info property, buffer *out);

#endif
