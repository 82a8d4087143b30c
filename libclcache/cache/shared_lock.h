/* The one lock for what all caches of a process share: the loaded programs, the watches and the background
 * tasks. It is held only briefly, and never across a call to a driver or a store. fork() takes it too, so a
 * child never finds it locked. */
#ifndef CACHE_SHARED_LOCK_H
#define CACHE_SHARED_LOCK_H

void shared_lock(void);
void shared_unlock(void);

#endif
