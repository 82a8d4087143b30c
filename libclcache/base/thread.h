#ifndef BASE_THREAD_H
#define BASE_THREAD_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* Starts a thread that nobody joins, and that takes none of the host's signals. */
bool thread_start(void *(*body)(void *argument), void *argument);

/* Keeps the shared object that holds this code in memory, even if the host closes it. Needed before a thread
 * starts, or a pointer to one of our functions is left with a driver. */
void thread_pin_code(void);

void thread_sleep(uint64_t nanoseconds);

/* The cores that this process may run on. */
unsigned thread_count_cores(void);

#endif
