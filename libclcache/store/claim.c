/* Claims, which keep concurrent processes from compiling the same key. A claim is a lock on a range of the
 * usage file that is derived from the key, and lies far past the end of the file.
 *
 * No single time-out suits both a compile that takes minutes and a holder that has been stopped. So the
 * holder has a heartbeat thread that changes the length of the lock every second, and the others wait only as
 * long as they see it change. */
#include "base/clock.h"
#include "base/lock.h"
#include "base/thread.h"
#include "store/usage.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

/* The offsets at which the two regions of locks start. */
#define CLAIMS (UINT64_C(1) << 61)
#define HOLDERS (UINT64_C(1) << 62)

#define POLL_INTERVAL (5 * MILLISECOND)
#define HEARTBEAT_TIMEOUT (5 * SECOND)
#define LONGEST_WAIT (600 * SECOND)

enum { RANGE = 256, STACK_SIZE = 256 << 10 };

struct claim {
    int descriptor;
    uint64_t start;
    pid_t process;
    bool has_heartbeat;
    bool released;
    pthread_t heartbeat;
    pthread_mutex_t mutex;
    pthread_cond_t wake;
};

static uint64_t offset_of(digest value)
{
    return take_u64(&(reader){digest_span(&value), false}) % CLAIMS / RANGE * RANGE;
}

/* Returns an offset that is unique to this key and this thread, even among containers whose threads have the
 * same IDs. A thread that finds it locked already holds the claim. */
static uint64_t holder_byte(digest key)
{
    struct stat space = {0};
    stat("/proc/self/ns/pid", &space);
    uint64_t identity[5] = {space.st_ino, (uint64_t)gettid(), offset_of(key)};
    const void *random = (const void *)getauxval(AT_RANDOM); // NOLINT(performance-no-int-to-ptr)
    if (random)
        memcpy(&identity[3], random, 16);
    return HOLDERS + offset_of(digest_of((span){(const char *)identity, sizeof identity}));
}

static void *beat(void *argument)
{
    struct claim *self = argument;
    pthread_mutex_lock(&self->mutex);
    for (uint64_t length = 2; !self->released; length = length % (RANGE - 1) + 1) {
        struct timespec next;
        clock_gettime(CLOCK_MONOTONIC, &next);
        next.tv_sec++;
        pthread_cond_timedwait(&self->wake, &self->mutex, &next);
        lock_try(self->descriptor, F_WRLCK, self->start, length);
        lock_try(self->descriptor, F_UNLCK, self->start + length, RANGE - length);
    }
    pthread_mutex_unlock(&self->mutex);
    return NULL;
}

/* If the thread cannot be started, the only harm is that waiters give up early. */
static void start_heartbeat(struct claim *self)
{
    pthread_condattr_t clock;
    pthread_condattr_init(&clock);
    pthread_condattr_setclock(&clock, CLOCK_MONOTONIC);
    pthread_cond_init(&self->wake, &clock);
    pthread_condattr_destroy(&clock);
    pthread_mutex_init(&self->mutex, NULL);

    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, STACK_SIZE);
    int error = thread_create(&self->heartbeat, &small, beat, self);
    if (error == EINVAL) /* The application's thread-local data need a larger stack. */
        error = thread_create(&self->heartbeat, NULL, beat, self);
    self->has_heartbeat = !error;
    pthread_attr_destroy(&small);
}

static bool wait_for(int descriptor, uint64_t start)
{
    uint64_t give_up = clock_polling() + LONGEST_WAIT;
    uint64_t deadline = clock_polling() + HEARTBEAT_TIMEOUT;
    uint64_t seen = 0;
    int error;
    while ((error = lock_try(descriptor, F_WRLCK, start, 1)) == EAGAIN) {
        uint64_t length = lock_find(descriptor, start, 1);
        if (length != seen)
            deadline = clock_polling() + HEARTBEAT_TIMEOUT;
        seen = length;
        if (!lock_pause(POLL_INTERVAL, deadline < give_up ? deadline : give_up))
            break;
    }
    return !error;
}

store_claim store_claim_key(store *self, digest key)
{
    int descriptor = usage_open(self, FOLDER_MAKE);
    uint64_t start = CLAIMS + offset_of(key);
    uint64_t holder = holder_byte(key);
    /* A thread must not wait for itself. It holds the claim already when the library's own call to
     * clBuildProgram() reaches the layer. */
    bool held =
        descriptor >= 0 && lock_try(descriptor, F_WRLCK, holder, 1) == 0 && wait_for(descriptor, start);
    struct claim *claim = held ? malloc(sizeof *claim) : NULL;
    if (!claim) {
        lock_close(descriptor);
        return (store_claim){NULL};
    }
    *claim = (struct claim){.descriptor = descriptor, .start = start, .process = getpid()};
    start_heartbeat(claim);
    return (store_claim){claim};
}

void store_release(store_claim claim)
{
    struct claim *held = claim.held;
    /* A forked child has neither the thread nor the lock. */
    if (held && held->process == getpid()) {
        pthread_mutex_lock(&held->mutex);
        held->released = true;
        pthread_cond_signal(&held->wake);
        pthread_mutex_unlock(&held->mutex);
        if (held->has_heartbeat)
            pthread_join(held->heartbeat, NULL);
        pthread_cond_destroy(&held->wake);
        pthread_mutex_destroy(&held->mutex);
        lock_close(held->descriptor);
    }
    free(held);
}
