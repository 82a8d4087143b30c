/* The right to compile a key is a lock on that key's range of the usage file, far from its bytes.
 *
 * No one time-out suits both a compile that takes minutes and a holder that is stopped. So a thread of the
 * holder keeps changing the length of the lock, and the others wait only while they see it change. */
#include "base/clock.h"
#include "base/lock.h"
#include "store/usage.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#define CLAIMS (UINT64_C(1) << 61)
#define HOLDERS (UINT64_C(1) << 62)

enum { RANGE = 256, POLL = 5000000, SILENT_SECONDS = 5, LONGEST_SECONDS = 600, STACK_SIZE = 256 << 10 };

struct claim {
    int descriptor;
    uint64_t start;
    pid_t process;
    bool beating;
    bool released;
    pthread_t heart;
    pthread_mutex_t mutex;
    pthread_cond_t wake;
};

static uint64_t place(digest value)
{
    return take_u64(&(reader){digest_span(&value), false}) % CLAIMS / RANGE * RANGE;
}

/* A byte for this key and this thread alone, also among containers that number their threads alike. */
static uint64_t holder_byte(digest key)
{
    struct stat space = {0};
    stat("/proc/self/ns/pid", &space);
    uint64_t identity[5] = {space.st_ino, (uint64_t)gettid(), place(key)};
    const void *random = (const void *)getauxval(AT_RANDOM); // NOLINT(performance-no-int-to-ptr)
    if (random)
        memcpy(&identity[3], random, 16);
    return HOLDERS + place(digest_of((span){(const char *)identity, sizeof identity}));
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

/* The thread must take none of the host's signals. Without it, waiters merely give up early. */
static void start_beating(struct claim *self)
{
    pthread_condattr_t clock;
    pthread_condattr_init(&clock);
    pthread_condattr_setclock(&clock, CLOCK_MONOTONIC);
    pthread_cond_init(&self->wake, &clock);
    pthread_condattr_destroy(&clock);
    pthread_mutex_init(&self->mutex, NULL);

    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, STACK_SIZE);
    int error = pthread_create(&self->heart, &small, beat, self);
    if (error == EINVAL) /* The host's thread-local data need more. */
        error = pthread_create(&self->heart, NULL, beat, self);
    self->beating = !error;
    pthread_attr_destroy(&small);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static bool wait_for(int descriptor, uint64_t start)
{
    uint64_t give_up = clock_now() + LONGEST_SECONDS * SECOND;
    uint64_t deadline = clock_now() + SILENT_SECONDS * SECOND;
    uint64_t seen = 0;
    int error;
    while ((error = lock_try(descriptor, F_WRLCK, start, 1)) == EAGAIN) {
        uint64_t length = lock_find(descriptor, start, 1);
        if (length != seen)
            deadline = clock_now() + SILENT_SECONDS * SECOND;
        seen = length;
        if (!lock_pause(POLL, deadline < give_up ? deadline : give_up))
            break;
    }
    return !error;
}

store_claim store_claim_key(store *self, digest key)
{
    int descriptor = usage_open(self, FOLDER_MAKE);
    uint64_t start = CLAIMS + place(key);
    uint64_t holder = holder_byte(key);
    /* A thread may hold the key already: through the library, on its way down to the layer. */
    bool held =
        descriptor >= 0 && lock_try(descriptor, F_WRLCK, holder, 1) == 0 && wait_for(descriptor, start);
    struct claim *claim = held ? malloc(sizeof *claim) : NULL;
    if (!claim) {
        lock_close(descriptor);
        return (store_claim){NULL};
    }
    *claim = (struct claim){.descriptor = descriptor, .start = start, .process = getpid()};
    start_beating(claim);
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
        if (held->beating)
            pthread_join(held->heart, NULL);
        pthread_cond_destroy(&held->wake);
        pthread_mutex_destroy(&held->mutex);
        lock_close(held->descriptor);
    }
    free(held);
}
