#include "base/lock.h"

#include "base/clock.h"
#include "base/list.h"
#include "base/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

/* The mutex guards the descriptors that a forked child must close, and the count of forks so far. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static LIST(int) descriptors;
static unsigned forks;

static void before_fork(void)
{
    pthread_mutex_lock(&mutex);
    forks++;
}

static void after_fork(void)
{
    pthread_mutex_unlock(&mutex);
}

static void in_child(void)
{
    for (size_t i = 0; i < descriptors.count; i++)
        close(descriptors.items[i]);
    descriptors.count = 0;
    after_fork();
}

static void watch_forks(void)
{
    pthread_atfork(before_fork, after_fork, in_child);
}

int lock_open(const char *path, int flags, unsigned mode)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);

    /* open() may hang, so it runs outside the mutex. If another thread forks before the descriptor is listed,
     * the child may have a copy that it does not close, so the file is opened again. */
    for (;; flags &= ~O_EXCL) {
        pthread_mutex_lock(&mutex);
        unsigned forks_before = forks;
        pthread_mutex_unlock(&mutex);
        int descriptor = open(path, flags | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, mode);
        if (descriptor < 0)
            return -1;

        pthread_mutex_lock(&mutex);
        bool copied = forks != forks_before;
        bool listed = !copied && APPEND(descriptors, descriptor);
        descriptors.failed = false;
        pthread_mutex_unlock(&mutex);
        if (listed)
            return descriptor;
        close(descriptor);
        if (!copied) {
            errno = ENOMEM;
            return -1;
        }
    }
}

void lock_close(int descriptor)
{
    if (descriptor < 0)
        return;
    /* Closing alone would not release the locks while a child of posix_spawn(), which runs no fork handlers,
     * has yet to exec. */
    lock_try(descriptor, F_UNLCK, 0, 0);

    pthread_mutex_lock(&mutex);
    int *listed = descriptors.items;
    size_t count = descriptors.count;
    size_t at = 0;
    while (at < count && listed[at] != descriptor)
        at++;
    if (at < count) {
        listed[at] = listed[count - 1];
        descriptors.count--;
    }
    if (descriptors.count == 0)
        LIST_FREE(descriptors);
    pthread_mutex_unlock(&mutex);
    if (at < count)
        close(descriptor);
}

int lock_try(int descriptor, short type, uint64_t start, uint64_t length)
{
    struct flock range = {.l_type = type, .l_start = (off_t)start, .l_len = (off_t)length};
    if (fcntl(descriptor, F_OFD_SETLK, &range) == 0)
        return 0;
    return errno == EACCES || errno == EINTR ? EAGAIN : errno;
}

uint64_t lock_find(int descriptor, uint64_t start, uint64_t length)
{
    struct flock range = {.l_type = F_WRLCK, .l_start = (off_t)start, .l_len = (off_t)length};
    if (length == 0 || fcntl(descriptor, F_OFD_GETLK, &range) != 0 || range.l_type == F_UNLCK)
        return 0;
    return (uint64_t)range.l_len;
}

bool lock_pause(uint64_t nanoseconds, uint64_t deadline)
{
    if (clock_polling() >= deadline)
        return false;
    thread_sleep(nanoseconds);
    return true;
}
