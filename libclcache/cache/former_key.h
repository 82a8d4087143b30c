/* Finds the entries that release 1.0.0 stored on 64-bit Arm. That release identified a CPU by its raw
 * hardware capability bits, so its entries have a different key, called the former key. */
#ifndef CACHE_FORMER_KEY_H
#define CACHE_FORMER_KEY_H

#include "cache/cache.h"

/* Returns entry_key(), or the former key if the stores have a more complete entry under that. */
digest cache_key_for(const clcache *cache, const recipe *from, const device_info *device);

#endif
