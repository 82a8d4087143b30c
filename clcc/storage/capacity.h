/* Whether what a command stored is still there at its end. The cache evicts to stay under its cap, and a
 * command that stores more than fits evicts its own results. */
#ifndef CLCC_STORAGE_CAPACITY_H
#define CLCC_STORAGE_CAPACITY_H

#include "cache/cache.h"

/* Whether the cache or one of the bundles in use has the key. */
bool capacity_kept(const clcache *cache, digest key);

/* A key may repeat. When some are gone, says so and returns
 * EXIT_UNAVAILABLE. `origin` completes "the entries that were ...", as "built" does. */
int capacity_check(const clcache *cache, const digest_list *keys, const char *origin);

#endif
