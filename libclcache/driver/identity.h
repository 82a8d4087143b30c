/* The properties about a device that an entry stores. They differ from those in the key in two ways.
 *
 * A variable's value is replaced by its digest, because entries travel and a value may be a secret.
 *
 * Checked properties follow the others. They decide the code too, but are compared at each lookup and are not
 * in the key, so that an entry without them, as release 1.0.0 wrote, keeps its key and still serves. */
#ifndef DRIVER_IDENTITY_H
#define DRIVER_IDENTITY_H

#include "base/reason.h"
#include "driver/target.h"

/* Appends the property "KIND NAME" for a "NAME=VALUE", where the kind is "variable" or "setting". */
void identity_add_variable(buffer *properties, const char *kind, span variable);

/* Appends properties as checked ones. */
void identity_add_checked(buffer *stored, span properties);

/* Appends properties with each variable's value as its digest. Properties that are scrubbed already stay the
 * same. */
void identity_scrub(span properties, buffer *scrubbed);

/* The two parts of stored properties. */
span identity_keyed_part(span stored);
span identity_checked_part(span stored);

/* Whether an entry with these properties has this device's half of the key. */
bool identity_is_of(span stored, const target *device);

/* Whether the checked properties of an entry that has the right key let it serve here. `why` may be NULL. */
bool identity_passes_checks(span stored, const target *device, reason *why);

#endif
