/* The stored form of a device's identity. The identity is the list of properties that makes up the device's
 * half of a key. An entry stores it with two changes:
 * - It is scrubbed: the value of each variable and setting is replaced by its digest, because entries are
 *   copied to other machines and a value may be a secret.
 * - Checked properties follow the keyed ones. They decide the code too, but they are compared at each lookup
 *   and are not in the key. Thus an entry without them, as release 1.0.0 wrote it, keeps its key and still
 *   hits. */
#ifndef DRIVER_IDENTITY_H
#define DRIVER_IDENTITY_H

#include "base/reason.h"
#include "driver/device_info.h"

/* Appends the property "KIND NAME" for a "NAME=VALUE", where the kind is "variable" or "setting". */
void identity_add_variable(buffer *properties, const char *kind, span variable);

/* Appends properties to a stored identity as checked ones. */
void identity_add_checked(buffer *stored, span properties);

/* Appends a scrubbed copy of the properties. Scrubbing them a second time changes nothing. */
void identity_scrub(span properties, buffer *scrubbed);

/* Return the keyed and the checked properties of a stored identity. */
span identity_keyed_part(span stored);
span identity_checked_part(span stored);

/* Whether the keyed part of a stored identity is this device's. */
bool identity_is_of(span stored, const device_info *device);

/* Whether each checked property that both the stored identity and the device have has the same value in both.
 * `why` may be NULL. */
bool identity_passes_checks(span stored, const device_info *device, reason *why);

#endif
