#include "cache/shared_lock.h"

#include "base/thread.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void take(void)
{
    pthread_mutex_lock(&lock);
}

static void guard_forks(void)
{
    thread_pin_code();
    pthread_atfork(take, shared_unlock, shared_unlock);
}

void shared_lock(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, guard_forks);
    take();
}

void shared_unlock(void)
{
    pthread_mutex_unlock(&lock);
}
