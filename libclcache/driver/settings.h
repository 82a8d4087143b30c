/* Adds a driver's configuration files, such as the cl.cfg of Intel's CPU runtime, to a device's identity. */
#ifndef DRIVER_SETTINGS_H
#define DRIVER_SETTINGS_H

#include "driver/device_info.h"

/* Appends a property to the identity for each setting that differs from its default. Sets the device's doubt
 * if a file has an effect that cannot be keyed. */
void settings_identify(device_info *device);

#endif
