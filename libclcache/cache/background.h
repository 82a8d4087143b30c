/* Compiles specializations in the background. A specialization is PoCL's code for one kernel and one launch
 * size, and is often faster than the kernel's size-independent code.
 *
 * Under `clcc run`, a launch that ran size-independent code gets its specialization for the application's
 * next start. Workers compile it at the lowest priority while the application runs. What is not done at exit
 * stays marked as wanted in the entry, for a later run or for `clcc finish`. */
#ifndef CACHE_BACKGROUND_H
#define CACHE_BACKGROUND_H

#include "cache/cache.h"

/* Queues the specialization for a launch, if the entry lacks it, and returns at once. `loaded` is the entry
 * that the program came from. */
void background_specialize(clcache *cache, digest key, cl_device_id device, const entry *loaded,
                           launch_size launched);

#endif
