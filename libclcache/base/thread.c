#include "base/thread.h"

#include "base/clock.h"

#include <dlfcn.h>
#include <sched.h>
#include <signal.h>

int thread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*body)(void *argument),
                  void *argument)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(thread, attributes, body, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}

bool thread_start(void *(*body)(void *argument), void *argument)
{
    thread_pin_code();
    pthread_t thread;
    bool started = thread_create(&thread, NULL, body, argument) == 0;
    if (started)
        pthread_detach(thread);
    return started;
}

static pthread_once_t pinned = PTHREAD_ONCE_INIT;

static void pin(void)
{
    Dl_info place;
    void *self =
        dladdr(&pinned, &place) ? dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE) : NULL;
    if (self)
        dlclose(self);
}

void thread_pin_code(void)
{
    pthread_once(&pinned, pin);
}

void thread_sleep(uint64_t nanoseconds)
{
    nanosleep(&(struct timespec){(time_t)(nanoseconds / SECOND), (long)(nanoseconds % SECOND)}, NULL);
}

unsigned thread_count_cores(void)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (unsigned)CPU_COUNT(&cores) : 1;
}
