#include "worker/pool.h"

#include "base/thread.h"
#include "worker/process.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* An application's pool is small by default, because on a GPU each worker holds a context and its memory. */
enum { MOST_APPLICATION_WORKERS = 4 };

typedef struct pool_worker {
    struct pool_worker *next;
    digest device; /* the digest of the one device's identity that it works for */
    bool is_busy;
    worker_process process;
} pool_worker;

struct pool {
    struct pool *next;
    pool_settings settings;
    LIST(char *) environment; /* a copy for a background pool, ended by NULL */
    atomic_bool is_cancelled;

    /* The lock guards these. */
    pool_worker *workers;
    size_t busy;
    long spare_threads; /* how many more threads pool_each() may start */
};

/* One lock serves all pools. It is held only for moments, and across a fork. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static pool *pools;
static pool *application_pool;

static void take_lock(void)
{
    pthread_mutex_lock(&lock);
}

static void drop_lock(void)
{
    pthread_mutex_unlock(&lock);
}

static void start_afresh_in_child(void)
{
    for (pool *each = pools; each; each = each->next)
        for (pool_worker *worker = each->workers; worker; worker = worker->next)
            process_disown(&worker->process);
    application_pool = NULL;
    changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    drop_lock();
}

/* A worker that is busy for another thread is left alone. It ends when its socket is closed. */
static void stop_idle_workers(pool *self)
{
    for (pool_worker *each = self->workers; each; each = each->next)
        if (!each->is_busy)
            process_dismiss(&each->process);
    for (pool_worker *each = self->workers; each; each = each->next)
        if (!each->is_busy)
            process_reap(&each->process);
}

static void stop_at_exit(void)
{
    take_lock();
    for (pool *each = pools; each; each = each->next)
        stop_idle_workers(each);
    drop_lock();
}

static void install_handlers(void)
{
    thread_pin_code();
    pthread_atfork(take_lock, drop_lock, start_afresh_in_child);
    atexit(stop_at_exit);
}

static pthread_once_t handlers_once = PTHREAD_ONCE_INIT;

static size_t number_from(const char *variable)
{
    const char *text = secure_getenv(variable);
    long number = text ? strtol(text, NULL, 10) : 0;
    return number > 0 && number <= INT32_MAX ? (size_t)number : 0;
}

static pool *create_locked(pool_settings settings)
{
    pool *self = calloc(1, sizeof *self);
    if (!self)
        return NULL;
    size_t cores = thread_count_cores();
    if (settings.is_in_application) {
        settings.size = number_from(POOL_SIZE_VARIABLE);
        settings.seconds = number_from(POOL_SECONDS_VARIABLE);
    }
    if (settings.size == 0)
        settings.size =
            settings.is_in_application && cores > MOST_APPLICATION_WORKERS ? MOST_APPLICATION_WORKERS : cores;
    settings.seconds = settings.seconds ? settings.seconds : POOL_DEFAULT_SECONDS;
    self->settings = settings;
    self->spare_threads = (long)settings.size - 1;
    for (char **variable = environ; settings.is_background && variable && *variable; variable++)
        APPEND(self->environment, strdup(*variable));
    PUSH(self->environment);
    self->next = pools;
    pools = self;
    return self;
}

pool *pool_create(pool_settings settings)
{
    pthread_once(&handlers_once, install_handlers);
    take_lock();
    pool *self = create_locked(settings);
    drop_lock();
    return self;
}

pool *pool_for_application(void)
{
    if (!worker_is_installed(NULL))
        return NULL;
    pthread_once(&handlers_once, install_handlers);
    take_lock();
    if (!application_pool)
        application_pool = create_locked((pool_settings){.is_in_application = true});
    pool *self = application_pool;
    drop_lock();
    return self;
}

void pool_destroy(pool *self)
{
    take_lock();
    pool **link = &pools;
    while (*link != self)
        link = &(*link)->next;
    *link = self->next;
    drop_lock();
    stop_idle_workers(self);
    for (pool_worker *each = self->workers, *next; each; each = next) {
        next = each->next;
        free(each);
    }
    EACH (variable, self->environment)
        free(*variable);
    LIST_FREE(self->environment);
    free(self);
}

size_t pool_seconds(const pool *self)
{
    return self->settings.seconds;
}

void pool_cancel(pool *self)
{
    self->is_cancelled = true;
}

bool pool_is_cancelled(const pool *self)
{
    return self->is_cancelled;
}

/* Waits for room in the pool, and takes an idle worker for the device or adds a new one. The worker that was
 * used last is preferred, since it is warm and may still hold the objects that a link needs. */
static pool_worker *acquire_worker(pool *self, digest device)
{
    take_lock();
    while (self->busy >= self->settings.size)
        pthread_cond_wait(&changed, &lock);
    pool_worker **link = &self->workers;
    while (*link && ((*link)->is_busy || !digest_equal((*link)->device, device)))
        link = &(*link)->next;
    pool_worker *worker = *link ? *link : calloc(1, sizeof *worker);
    if (worker) {
        *link = worker->next;
        *worker = (pool_worker){self->workers, device, true, worker->process};
        self->workers = worker;
        self->busy++;
    }
    drop_lock();
    return worker;
}

call_status pool_call(pool *self, const device_info *device, message_kind kind, const buffer *body,
                      compiled *out)
{
    pool_worker *worker = body->failed ? NULL : acquire_worker(self, device->digest);
    call_settings settings = {{self->settings.is_background ? self->environment.items : environ,
                               self->settings.is_in_application, self->settings.is_background},
                              self->settings.seconds,
                              &self->is_cancelled};
    call_status status = !worker ? CALL_KILLED : CALL_CANCELLED;
    if (worker && !self->is_cancelled)
        status = process_call(&worker->process, &settings, device, kind, buffer_span(body), out);
    else
        out->error =
            fail(&out->note, CL_OUT_OF_HOST_MEMORY, worker ? "the work was interrupted" : "out of memory");
    if (worker) {
        take_lock();
        worker->is_busy = false;
        self->busy--;
        pthread_cond_broadcast(&changed);
        drop_lock();
    }
    return status;
}

/* The state of one call of pool_each(), which the lock guards. */
typedef struct {
    pool *pool;
    size_t count;
    void (*task)(void *user, size_t index);
    void *user;
    size_t next;
    size_t num_threads;
} batch;

static void *run_thread(void *argument);

/* Runs tasks until none is left. The caller holds the lock. Before each task, another thread is started if
 * the pool has one to spare, so that a long batch takes over the cores that short ones have left. */
static void work_through(batch *self)
{
    while (self->next < self->count) {
        size_t index = self->next++;
        if (self->next < self->count && self->pool->spare_threads > 0 && thread_start(run_thread, self)) {
            self->pool->spare_threads--;
            self->num_threads++;
        }
        drop_lock();
        self->task(self->user, index);
        take_lock();
    }
    self->pool->spare_threads++;
}

static void *run_thread(void *argument)
{
    batch *self = argument;
    take_lock();
    work_through(self);
    self->num_threads--;
    pthread_cond_broadcast(&changed);
    drop_lock();
    return NULL;
}

void pool_each(pool *self, size_t count, void (*task)(void *user, size_t index), void *user)
{
    batch work = {self, count, task, user, 0, 0};
    take_lock();
    work_through(&work);
    while (work.num_threads > 0)
        pthread_cond_wait(&changed, &lock);
    self->spare_threads--;
    drop_lock();
}
