/* Locks on byte ranges of a file (Linux's open file description locks). A lock belongs to the open file and
 * not to the process, so it works between threads, between two copies of this library and across PID
 * namespaces. The kernel releases it when its holder dies. */
#ifndef BASE_LOCK_H
#define BASE_LOCK_H

#include <stdbool.h>
#include <stdint.h>

/* Like open(), but a forked child closes the descriptor at once. Otherwise the child would keep its parent's
 * locks after the parent's death. */
int lock_open(const char *path, int flags, unsigned mode);

/* Unlocks and closes. Ignores -1. */
void lock_close(int descriptor);

/* Sets a lock without waiting. `type` is F_RDLCK, F_WRLCK or F_UNLCK. Returns 0, EAGAIN if someone else holds
 * a conflicting lock, or another errno value. */
int lock_try(int descriptor, short type, uint64_t start, uint64_t length);

/* Returns the length of a lock that someone else holds in the range, or 0 if there is none. */
uint64_t lock_find(int descriptor, uint64_t start, uint64_t length);

/* Sleeps between two attempts to get a lock. Returns false without sleeping once the deadline, a time on
 * clock_polling(), has passed. Callers poll because only a signal can end the kernel's own wait for a
 * lock. */
bool lock_pause(uint64_t nanoseconds, uint64_t deadline);

#endif
