/* Threads that run inside someone else's application, and must not disturb it. */
#ifndef BASE_THREAD_H
#define BASE_THREAD_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* Like pthread_create(), but the thread blocks all signals, so that it receives none of the application's. */
int thread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*body)(void *argument),
                  void *argument);

/* Creates such a thread and detaches it. Calls thread_pin_code() first. */
bool thread_start(void *(*body)(void *argument), void *argument);

/* Keeps the shared object that contains this code loaded, even if the application calls dlclose() on it. Call
 * it before starting a thread that is not joined, or giving a driver a pointer to one of our functions. */
void thread_pin_code(void);

void thread_sleep(uint64_t nanoseconds);

/* The number of cores that this process may run on. */
unsigned thread_count_cores(void);

#endif
