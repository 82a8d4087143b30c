/* What the commands that look after the cache share. */
#ifndef CLCC_STORAGE_UPKEEP_H
#define CLCC_STORAGE_UPKEEP_H

#include "cache/cache.h"
#include "cli/command.h"

/* Opens the cache, and has a crash inside LMDB end one step of the store and not the process. */
clcache *upkeep_open(void);

/* The same without a cache, for reading bundles. */
void upkeep_survive_crashes(void);

/* Rewrites the cache, or without a policy removes it, and prints what that changed. Returns an exit status.
 */
int upkeep_prune(store *local, const store_policy *policy, bool json);

#endif
