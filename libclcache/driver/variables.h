/* The environment variables that decide a driver's code, and whether the driver read the values of today.
 *
 * A driver reads most variables once, and we cannot see when. So we keep what the environment held each time
 * that we looked, and trust a value only if it has been the same since before the driver was loaded. */
#ifndef DRIVER_VARIABLES_H
#define DRIVER_VARIABLES_H

#include "driver/target.h"

/* Remembers the environment as it is. Any thread may call this, and it is cheap when nothing has changed. */
void variables_observe(void);

/* For a caller that runs as the drivers are loaded, and sees each call that reaches them: the layer. */
void variables_observe_start(void);

/* Appends a property to the identity for each variable that counts, and sets the doubts that variables cause.
 */
void variables_identify(target *device);

/* Sets the target's doubt, if it has none, for a "NAME=VALUE" whose effect cannot be keyed. */
void variable_examine(target *device, const char *variable);

/* A time before which the driver had read nothing, in nanoseconds since the epoch. */
uint64_t variables_start_time(const target *device);

#endif
