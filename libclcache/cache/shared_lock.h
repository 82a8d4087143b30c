/* The one lock for what a process's caches share: loaded programs, watches, and launch sizes to learn. It is
 * held for moments only, never across a call to a driver or a store, and a fork takes it too. */
#ifndef CACHE_SHARED_LOCK_H
#define CACHE_SHARED_LOCK_H

void shared_lock(void);
void shared_unlock(void);

#endif
