/* The debugging variables of Intel's GPU driver, which it reads when INTEL_DEBUGGING is set. */
#ifndef DRIVER_INTEL_DEBUGGING_H
#define DRIVER_INTEL_DEBUGGING_H

#include "driver/device_info.h"

#define INTEL_DEBUGGING "NEOReadDebugKeys"
#define INTEL_PRODUCT "ProductFamilyOverride"

/* These variables make the driver simulate the GPU that INTEL_PRODUCT names. The list ends with a setting
 * that has no name. */
extern const driver_setting intel_simulation[];

/* Whether a "NAME=VALUE" has a name in mixed case, as the debugging variables do, and is not one of those
 * above. */
bool intel_may_be_for_debugging(const char *variable);

/* Sets the device's doubt if the driver reads debugging variables that do more than simulate a GPU. */
void intel_examine_debugging(device_info *device);

#endif
