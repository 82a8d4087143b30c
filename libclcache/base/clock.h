/* Reading the time. All times and durations are in nanoseconds. */
#ifndef BASE_CLOCK_H
#define BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

#define SECOND UINT64_C(1000000000)
#define MILLISECOND UINT64_C(1000000)

static inline uint64_t clock_read(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

/* The time on a clock that is never set back or forward. Use it for durations and deadlines. */
static inline uint64_t clock_now(void)
{
    return clock_read(CLOCK_MONOTONIC);
}

/* The time since the epoch. Use it for times that are stored, or compared between processes. */
static inline uint64_t clock_wall(void)
{
    return clock_read(CLOCK_REALTIME);
}

/* The clock for the deadline of a loop that polls. It belongs to the calling thread, and advances by at most
 * a second between two readings. A longer gap means that this process was paused, by Ctrl-Z or `docker pause`
 * for example, and whatever it waits for may have been paused with it. */
uint64_t clock_polling(void);

#endif
