/* Entries that were compiled for a target (driver/isa.h), as a present device finds and uses them. They are
 * second to the device's own entry, and are never added to or compiled from. */
#ifndef CACHE_PORTABLE_H
#define CACHE_PORTABLE_H

#include "cache/cache.h"
#include "driver/isa.h"

/* The instruction sets that a device runs, the best first. All zeros but the device starts the walk. */
typedef struct {
    const target *device;
    const isa *set;
    target stand_in; /* only its digest, from which keys are made */
} portable_walk;

bool portable_next(portable_walk *self);

/* Whether a target's entry serves this device, in which case it gets the form that the driver takes.
 * `refused` is as for cache_lookup(). `why` is set when it does not serve, unless for a refusal. */
bool portable_admit(held_entry *found, const target *device, bool is_strict, const digest_list *refused,
                    reason *why);

/* The same for an entry that was not found by its key. */
bool portable_serves(held_entry *found, const target *device);

/* The best target's entry that serves this device, with its key. Otherwise as cache_lookup(). */
bool portable_lookup(const clcache *cache, const recipe *from, const target *device,
                     const digest_list *refused, digest *key, held_entry *out, reason *why);

#endif
