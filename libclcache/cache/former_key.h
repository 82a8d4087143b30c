/* On 64-bit Arm, release 1.0.0 keyed a CPU by its raw capability words. What it stored stays under those
 * keys. */
#ifndef CACHE_FORMER_KEY_H
#define CACHE_FORMER_KEY_H

#include "cache/cache.h"

/* As entry_key(), unless the stores have a more complete entry under the former key. */
digest cache_key_for(const clcache *cache, const recipe *from, const target *device);

#endif
