/* Files that configure a driver. */
#ifndef DRIVER_SETTINGS_H
#define DRIVER_SETTINGS_H

#include "driver/target.h"

/* Appends a property to the identity for each setting that departs from the default, and sets the doubts that
 * files cause. */
void settings_identify(target *device);

#endif
