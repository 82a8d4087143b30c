/* The table of vendors. */
#ifndef DRIVER_VENDORS_H
#define DRIVER_VENDORS_H

#include "driver/vendor.h"

/* All of them, and then NULL. */
extern const vendor *const vendors[];

/* A driver that is in no row gets one that assumes nothing. */
const vendor *vendor_find(span maker, span platform, cl_device_type type);

#endif
