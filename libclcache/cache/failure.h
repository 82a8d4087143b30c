/* Remembers in the cache, for a limited time, that a worker failed. An application then does not wait for the
 * same failure at each of its starts. */
#ifndef CACHE_FAILURE_H
#define CACHE_FAILURE_H

#include "cache/cache.h"

/* `subject` is a program's key if that program made the worker fail, or the digest of a device's identity if
 * no worker could start for the device. The note expires after `seconds`. */
void failure_remember(const clcache *cache, digest subject, uint64_t seconds, const char *why);

/* Whether there is a note that has not expired. If so, `why` gets its text. */
bool failure_recall(const clcache *cache, digest subject, reason *why);

/* Whether a stored value is such a note. Notes are not exported, since they mean nothing on another
 * machine. */
bool failure_is_note(span value);

#endif
