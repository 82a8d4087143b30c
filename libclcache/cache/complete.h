/* Completes an entry on a driver that compiles one kernel for one launch size at a time, as PoCL does.
 * Workers compile the missing code in parallel. Only the entry in memory changes, and the caller stores
 * it. */
#ifndef CACHE_COMPLETE_H
#define CACHE_COMPLETE_H

#include "cache/coverage.h"
#include "worker/pool.h"

/* Whether complete_entry() has code to compile, or a kernel to mark as skipped. `seconds` is the workers'
 * time limit. */
bool complete_has_work(const entry *self, need wanted, size_t seconds);

/* Returns true when the entry changed. A kernel that fails to compile may be marked as failed in the entry,
 * and `note` describes the first failure. */
bool complete_entry(held_entry *self, pool *workers, const device_info *device, need wanted, reason *note);

#endif
