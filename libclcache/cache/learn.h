/* Under `clcc run`, a launch that ran size-independent code gets faster code for the next start. Workers
 * compile it at the lowest priority while the application runs. What is left at its exit is marked in the
 * entry, for a later run or for `clcc finish`. */
#ifndef CACHE_LEARN_H
#define CACHE_LEARN_H

#include "cache/cache.h"

/* `loaded` is the entry that the program came from. */
void learn_launch(clcache *cache, digest key, cl_device_id device, const entry *loaded, launch_size launched);

#endif
