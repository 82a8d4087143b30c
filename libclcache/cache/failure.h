/* Remembers for a while that a worker failed, so that an application does not pay for that at each start. */
#ifndef CACHE_FAILURE_H
#define CACHE_FAILURE_H

#include "cache/cache.h"

/* `subject` is a program's key, or the digest of a device's identity. */
void failure_remember(const clcache *cache, digest subject, uint64_t seconds, const char *why);
bool failure_recall(const clcache *cache, digest subject, reason *why);

/* Whether a stored value is such a note, which means nothing on another machine. */
bool failure_is_note(span value);

#endif
