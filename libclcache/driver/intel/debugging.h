/* The debugging variables of Intel's GPU driver, which it reads when INTEL_DEBUGGING is set. */
#ifndef DRIVER_INTEL_DEBUGGING_H
#define DRIVER_INTEL_DEBUGGING_H

#include "driver/target.h"

#define INTEL_DEBUGGING "NEOReadDebugKeys"
#define INTEL_PRODUCT "ProductFamilyOverride"

/* What makes the driver simulate the GPU that INTEL_PRODUCT names. The last has no name. */
extern const driver_setting intel_simulation[];

/* Whether "NAME=VALUE" is named as the debugging variables are, and is none of those above. */
bool intel_may_be_for_debugging(const char *variable);

/* Sets the target's doubt when debugging variables are read, unless they do no more than simulate a GPU. */
void intel_examine_debugging(target *device);

#endif
