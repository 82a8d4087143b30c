/* Identifies a present device: asks its driver, and examines the environment, for everything that decides
 * which code the device gets. */
#ifndef DRIVER_IDENTIFY_H
#define DRIVER_IDENTIFY_H

#include "driver/device_info.h"

/* Free `out` after an error too. */
int device_identify(cl_device_id device, device_info *out);

/* Identifies the device again, and tells whether its identity still has this digest and is free of doubt.
 * Call it after compiling in this process and before storing the result, since the application may have
 * changed a variable meanwhile. It reads the environment, as getenv() does. */
bool device_identity_holds(cl_device_id device, digest identity, reason *why);

#endif
