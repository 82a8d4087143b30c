/* Adds the environment variables that decide a driver's code to a device's identity, and checks that the
 * driver has seen their present values.
 *
 * A driver reads most variables once, and we cannot see when. So we keep an observation of the environment
 * from each time that we looked, and trust a value only if it has been the same since before the driver was
 * loaded. */
#ifndef DRIVER_VARIABLES_H
#define DRIVER_VARIABLES_H

#include "driver/device_info.h"

/* Remembers the environment as it is. Any thread may call this, and it is cheap when nothing has changed. */
void variables_observe(void);

/* Remembers the environment as the one that all drivers start with. This is for the layer, which starts as
 * the drivers are loaded and sees every call that reaches them. */
void variables_observe_start(void);

/* Appends a property to the identity for each variable that the driver may read. Sets the device's doubt if
 * one of them has changed, or has an effect that cannot be keyed. */
void variables_identify(device_info *device);

/* Sets the device's doubt if the effect of a "NAME=VALUE" cannot be keyed. If the variable holds build
 * options, appends them to the device's added options. */
void variable_examine(device_info *device, const char *variable);

/* Returns a time before which the driver had read nothing, in nanoseconds since the epoch. */
uint64_t variables_start_time(const device_info *device);

#endif
