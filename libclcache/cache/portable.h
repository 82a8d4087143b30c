/* Lets a device that is present use an entry that was compiled for a target, which is a kind of device named
 * by its instruction set (driver/isa.h). Such an entry is used only when the device has no usable entry of
 * its own. No code is ever added to it or compiled from it. */
#ifndef CACHE_PORTABLE_H
#define CACHE_PORTABLE_H

#include "cache/cache.h"
#include "driver/isa.h"

/* Iterates over the targets whose code a device runs, the best first. Set `device`, leave the rest zero, and
 * call portable_next() until it returns false. */
typedef struct {
    const device_info *device;
    const isa *set;
    device_info keyed_as; /* only its digest is set, which is enough to make the target's keys */
} portable_walk;

bool portable_next(portable_walk *self);

/* Whether a target's entry serves this device. If so, its binary is converted to the form that the driver
 * loads. An entry that is less complete than `least` does not serve, and neither does one whose binary is in
 * `refused`. `why` gives the reason, unless that is a refusal or another instruction set. */
bool portable_admit(held_entry *found, const device_info *device, entry_kind least,
                    const digest_list *refused, reason *why);

/* The same for an entry that was not found by its key, so that its identity must be checked too. */
bool portable_serves(held_entry *found, const device_info *device);

/* Looks up the entry of the best target that serves this device, and sets `key` to its key. The other
 * arguments are as for cache_lookup(). */
bool portable_lookup(const clcache *cache, const recipe *from, const device_info *device,
                     const digest_list *refused, digest *key, held_entry *out, reason *why);

#endif
