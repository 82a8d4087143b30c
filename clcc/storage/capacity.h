/* Checking at the end of a command that the entries it stored are still there. The cache evicts entries to
 * stay under its size limit, so a command that stores more than fits evicts its own results. */
#ifndef CLCC_STORAGE_CAPACITY_H
#define CLCC_STORAGE_CAPACITY_H

#include "cache/cache.h"

/* Whether the cache or one of the bundles in use has the key. */
bool capacity_kept(const clcache *cache, digest key);

/* Returns EXIT_DONE if all the keys, which may repeat, are still there. Otherwise prints an error and returns
 * EXIT_UNAVAILABLE. `origin` is a word such as "built" that completes "the entries that were ...". */
int capacity_check(const clcache *cache, const digest_list *keys, const char *origin);

#endif
