/* Measuring and freeing disk space, for `clcc stats`, `clcc gc` and `clcc clear`. */
#ifndef CLCC_STORAGE_UPKEEP_H
#define CLCC_STORAGE_UPKEEP_H

#include "cache/cache.h"
#include "cli/command.h"

/* The bytes that clcc has on disk besides the cache's own files. */
typedef struct {
    uint64_t unpacked;  /* in files that were unpacked into drivers' cache folders */
    uint64_t temporary; /* in this user's temporary folders */
} other_files;

other_files upkeep_measure(const store *local);

/* Rewrites the cache with what the policy keeps, or removes it if the policy is NULL. Unpacked and temporary
 * files that no process holds are trimmed or removed likewise. Prints a summary, and returns an exit
 * status. */
int upkeep_prune(store *local, const store_policy *policy, bool json);

#endif
