/* Keeps a target's entry from serving a device on which the source would mean something else.
 *
 * Devices with one instruction set may still differ in their predefined macros: those for extensions,
 * optional features and versions. For each such macro that the source names, in any branch of an #if, the
 * entry stores what the compiling device reported, as a checked property. It serves only a device that
 * reports the same. */
#ifndef DRIVER_PREDEFINED_H
#define DRIVER_PREDEFINED_H

#include "driver/isa.h"
#include "recipe/recipe.h"

/* Appends those properties. Returns false if the source may use a macro that only the real device could
 * define. */
bool predefined_record(const recipe *from, const device_info *device, buffer *properties, reason *why);

/* Whether a present device agrees with those properties among an entry's checked ones. `why` may be NULL. */
bool predefined_agree(span checked, const device_info *device, reason *why);

#endif
