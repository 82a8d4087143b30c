/* Instruction sets, which users know as targets: what clcc compiles for where no such device is present.
 *
 * A `target` whose `isa` is set stands for every device that runs that instruction set. Its identity holds no
 * more than the code depends on, so each such device can work out the same digest, and find the entry. */
#ifndef DRIVER_ISA_H
#define DRIVER_ISA_H

#include "driver/target.h"

#include <CL/cl_icd.h>

typedef struct isa_family isa_family;

/* Sets a variable, or unsets it for NULL. It is the worker's, since the library never changes an environment.
 */
typedef bool variable_setter(const char *name, const char *value);

struct isa {
    const char *name;
    const char *hardware; /* for people */
    const isa_family *family;
    unsigned number; /* its meaning is the family's */
    bool lacks_doubles;
    const char *const *aliases; /* how the driver may tell of it; the meaning is the family's */
};

/* Lists of text are as in vendors.h. A function may be missing. */
struct isa_family {
    const char *maker;    /* part of CL_PLATFORM_VENDOR, and part of the key */
    const char *platform; /* CL_PLATFORM_NAME, by which manifests choose devices */
    cl_device_type type;
    const isa *sets;     /* the best first, and then one without a name */
    const char *package; /* what to install */
    bool takes_spirv;

    /* For a family whose code depends on the driver's build: the labels of the properties that tell builds
     * apart. Such a family compiles with the driver of a device that is present. */
    const char *const *driver_properties;

    const char *const *own_variables;  /* the labels of those that merely choose the instruction set */
    const char *const *unknown_macros; /* that only the real device could define rightly */
    const char *const *model_macros;   /* starts of those that differ among devices that run the same code */

    /* Whether the driver itself compiles for this very set, and whether the device runs its code. */
    bool (*is)(const target *device, const isa *set);
    bool (*runs)(const target *device, const isa *set);

    /* Appends a binary in the form that this device's driver takes, and cannot compile from. */
    bool (*fit_binary)(const target *device, span binary, bool is_object, buffer *out);

    /* ---- For workers ---- */

    const driver *driver; /* in place of the vendor's */
    const char *library;  /* the start of the name of the driver's library, as its ICD file has it */

    /* Sets the variables under which the driver lists such a device. */
    void (*simulate)(const isa *set, variable_setter *put);

    /* For a family that compiles without its driver: a platform of our own. NULL when that cannot work. */
    cl_platform_id (*open_platform)(const isa *set, reason *why);

    /* A property that makes a context list devices that the platform does not; or 0. */
    cl_context_properties listing_property;
};

extern const isa_family nvidia_family;
extern const isa_family intel_family;
extern const isa_family amd_family;
extern const isa_family pocl_family;

/* All of them, and then NULL. */
extern const isa_family *const isa_families[];

const isa *isa_find(span name);

/* NULL for a device that no instruction set is known for. */
const isa_family *isa_family_of(const target *device);

/* The set that an entry with this identity was compiled for; NULL when it is for one device. */
const isa *isa_of_identity(span identity);

bool isa_runs_on(const isa *set, const target *device);

/* The digest of the target that serves this device with code of this set. */
digest isa_digest(const isa *set, const target *device);

/* Makes the target that stands for a set. `host` is the present device of a family with `driver_properties`,
 * whose id the target borrows. Otherwise it is NULL, and so is the id. Free the target after an error too. */
int isa_target(const isa *set, const target *host, target *out);

/* The value of one of a device's stored properties; empty when it has none. */
span isa_device_property(const target *device, const char *label);

#endif
