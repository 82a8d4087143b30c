/* Locks on byte ranges of a file. They belong to the descriptor, so they work between threads, between two
 * copies of this library and across PID namespaces, and the kernel drops them when their holder dies. */
#ifndef BASE_LOCK_H
#define BASE_LOCK_H

#include <stdbool.h>
#include <stdint.h>

/* Like open(), for a descriptor that no child process keeps: a child would keep a dead parent's locks. */
int lock_open(const char *path, int flags, unsigned mode);

/* Unlocks and closes. Ignores -1. */
void lock_close(int descriptor);

/* Never waits. `type` is F_RDLCK, F_WRLCK or F_UNLCK. Gives 0, EAGAIN or another errno value. */
int lock_try(int descriptor, short type, uint64_t start, uint64_t length);

/* The length of a lock that another descriptor has in the range, or 0. */
uint64_t lock_find(int descriptor, uint64_t start, uint64_t length);

/* Waiting is polling, since the kernel's own wait ends only by a signal. Sleeps, unless the deadline on
 * clock_now() has passed. */
bool lock_pause(uint64_t nanoseconds, uint64_t deadline);

#endif
