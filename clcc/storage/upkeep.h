/* What the commands that look after the cache share. */
#ifndef CLCC_STORAGE_UPKEEP_H
#define CLCC_STORAGE_UPKEEP_H

#include "cache/cache.h"
#include "cli/command.h"

/* The bytes that we have on disk besides the cache's own files. */
typedef struct {
    uint64_t unpacked;  /* for drivers, in their own caches */
    uint64_t temporary; /* in this user's temporary folders */
} other_files;

other_files upkeep_measure(const store *local);

/* Rewrites the cache, or without a policy removes it, and does the same to the other files that no process
 * holds. Prints what that changed, and returns an exit status. */
int upkeep_prune(store *local, const store_policy *policy, bool json);

#endif
