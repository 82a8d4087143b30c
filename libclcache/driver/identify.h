/* Gathers all that a target holds about a present device. */
#ifndef DRIVER_IDENTIFY_H
#define DRIVER_IDENTIFY_H

#include "driver/target.h"

/* Free the target after an error too. */
int target_identify(cl_device_id device, target *out);

/* Whether what this very process has compiled for a device may be stored under the digest of an identity that
 * was taken before. Ask after compiling. Reads the environment, as getenv() does. */
bool target_still_describes(cl_device_id device, digest identity, reason *why);

#endif
