/* What the commands that look after the cache share. */
#ifndef CLCC_STORAGE_UPKEEP_H
#define CLCC_STORAGE_UPKEEP_H

#include "cache/cache.h"
#include "cli/command.h"

/* Rewrites the cache, or without a policy removes it, and prints what that changed. Returns an exit status.
 */
int upkeep_prune(store *local, const store_policy *policy, bool json);

#endif
