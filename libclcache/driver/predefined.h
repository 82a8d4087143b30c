/* The predefined macros that a source names, and that devices of one instruction set may differ on: those of
 * extensions, optional features and versions. An entry for a target holds what the compiling device said of
 * each, as checked properties, and serves only a device that says the same. Every branch of the source
 * counts. */
#ifndef DRIVER_PREDEFINED_H
#define DRIVER_PREDEFINED_H

#include "driver/isa.h"
#include "recipe/recipe.h"

/* Appends the properties. False when the source names a macro that only the real device could define. */
bool predefined_record(const recipe *from, const target *device, buffer *properties, reason *why);

/* Whether a present device agrees with those properties among an entry's checked ones. `why` may be NULL. */
bool predefined_agree(span checked, const target *device, reason *why);

#endif
