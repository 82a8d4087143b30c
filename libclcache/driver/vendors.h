/* How each vendor's driver is recognised, and what besides a program decides the code that it makes. */
#ifndef DRIVER_VENDORS_H
#define DRIVER_VENDORS_H

#include "driver/driver.h"

/* The lists end with NULL. */
typedef struct {
    const char *platform; /* part of CL_PLATFORM_NAME */
    cl_device_type type;  /* 0: any */
    const driver *driver;
    const char *const *variables;        /* prefixes of the variables that change its code */
    const char *const *harmless;         /* prefixes of those among them that do not */
    const char *wildcard;                /* a variable that lets any other change its code */
    const char *misreads_quoted_folders; /* part of the identity of the versions that skip -I"folder" */
    bool searches_workdir_first;

    /* Whether it was told to compile for a named CPU, and so not for the host's. */
    bool (*has_fixed_target)(span platform_version);
} vendor;

/* In the order of matching. The last matches every device, and NULL follows it. */
extern const vendor *const vendors[];

#endif
