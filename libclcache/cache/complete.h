/* Has workers add code to an entry in memory, on a driver that compiles one kernel for one launch size at a
 * time.
 */
#ifndef CACHE_COMPLETE_H
#define CACHE_COMPLETE_H

#include "cache/coverage.h"
#include "worker/pool.h"

/* Whether there is code to compile, or a kernel to mark as skipped. */
bool complete_has_work(const entry *self, need wanted, size_t seconds);

/* True when the entry changed. A kernel that fails is marked, and `note` gets the first failure. */
bool complete_entry(held_entry *self, pool *workers, const target *device, need wanted, reason *note);

#endif
