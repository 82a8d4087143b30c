/* Instruction sets, which users know as targets: kinds of device, such as sm_90, that clcc can compile for
 * although none is present. A family is the instruction sets of one vendor, with the means to compile for
 * them.
 *
 * isa_device_info() describes a target as if it were a device. That identity holds only what the code depends
 * on, so every device that runs the instruction set can work out the same digest and find the entry. */
#ifndef DRIVER_ISA_H
#define DRIVER_ISA_H

#include "driver/device_info.h"

#include <CL/cl_icd.h>

typedef struct isa_family isa_family;

/* Sets an environment variable, or unsets it if the value is NULL. The worker supplies this function, because
 * the library itself never changes the environment. */
typedef bool variable_setter(const char *name, const char *value);

struct isa {
    const char *name;
    const char *hardware; /* the products that have it, to show to users */
    const isa_family *family;
    unsigned number; /* each family gives this its own meaning */
    bool lacks_doubles;
    const char *const *aliases; /* other names by which the family's is() recognises it */
};

/* Each list of texts is made by NAMES() of driver/vendor.h, or is NULL. Every function but is() may be
 * NULL. */
struct isa_family {
    const char *maker;    /* part of CL_PLATFORM_VENDOR, and part of the key */
    const char *platform; /* CL_PLATFORM_NAME, by which manifests choose devices */
    cl_device_type type;
    const isa *sets;     /* best first; the list ends with one that has no name */
    const char *package; /* what a user must install to compile for the family */
    bool takes_spirv;

    /* If the family's code works only with the build of the driver that made it, these are the labels of the
     * properties that tell builds apart. Such a family compiles with the driver of a present device. */
    const char *const *driver_properties;

    /* The labels of the variables that only choose the instruction set, and so stay out of a target's key. */
    const char *const *own_variables;
    /* The starts of the names of macros that only the real device could define correctly. */
    const char *const *unknown_macros;
    /* The starts of the names of macros that differ among devices that run the same code. */
    const char *const *model_macros;

    /* is() tells whether the device's driver compiles for exactly this set. runs() tells whether the device
     * can run the set's code; where it is NULL, is() decides that too. */
    bool (*is)(const device_info *device, const isa *set);
    bool (*runs)(const device_info *device, const isa *set);

    /* Fills an empty buffer with a form of the binary that this device's driver accepts and cannot compile
     * from. Returns false if the binary has no such form. */
    bool (*fit_binary)(const device_info *device, span binary, bool is_object, buffer *out);

    /* ---- For workers ---- */

    const driver *driver; /* takes the place of the vendor's table */
    const char *library;  /* the start of the name of the driver's library, as its ICD file has it */

    /* Sets the environment variables that make the driver list a device with this instruction set. */
    void (*simulate)(const isa *set, variable_setter *put);

    /* If the family compiles without the vendor's driver, returns our own platform over the vendor's
     * compiler. Returns NULL if that compiler is missing or does not know the set. */
    cl_platform_id (*open_platform)(const isa *set, reason *why);

    /* If not 0, this context property makes the driver list devices that are not present. */
    cl_context_properties listing_property;
};

extern const isa_family nvidia_family;
extern const isa_family intel_family;
extern const isa_family amd_family;
extern const isa_family pocl_family;

/* All the families above, ended by NULL. */
extern const isa_family *const isa_families[];

/* Returns NULL for an unknown name. */
const isa *isa_find(span name);

/* Returns the family of the device's vendor, or NULL if that vendor has none. */
const isa_family *isa_family_of(const device_info *device);

/* Returns the set that an entry with this identity was compiled for, or NULL if it was compiled for a present
 * device. */
const isa *isa_of_identity(span identity);

/* Whether the device is a present one that can run the set's code. */
bool isa_runs_on(const isa *set, const device_info *device);

/* Returns the digest of the identity under which this device looks for the set's code. */
digest isa_digest(const isa *set, const device_info *device);

/* Describes a target as a device. For a family with `driver_properties`, `host` is the present device whose
 * driver will compile, and `out` borrows its id. For any other family `host` is NULL, and so is that id. Free
 * `out` after an error too. */
int isa_device_info(const isa *set, const device_info *host, device_info *out);

/* Returns the value of one of a device's stored properties, which is empty if there is no such property. */
span isa_device_property(const device_info *device, const char *label);

#endif
