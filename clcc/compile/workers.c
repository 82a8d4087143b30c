#include "compile/workers.h"

#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

/* After an interruption, the time to store what is finished. A wait for another process has no other end. */
enum { WIND_UP_SECONDS = 3 };

static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGALRM};
static struct sigaction before[LENGTH(numbers)];
static atomic_int interruption;
static pool *_Atomic open_pool;

static void on_signal(int number)
{
    if (number == SIGALRM)
        _exit(128 + (interruption ? interruption : number));
    if (atomic_exchange(&interruption, number) == 0)
        alarm(WIND_UP_SECONDS);
    pool_cancel(open_pool); // NOLINT(bugprone-signal-handler): it only sets an atomic flag
}

pool *workers_open(worker_options options)
{
    open_pool = must(pool_create((pool_settings){
        (size_t)options.jobs, .seconds = options.timeout < INT32_MAX ? (size_t)options.timeout : INT32_MAX}));
    const struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    for (size_t i = 0; i < LENGTH(numbers); i++)
        if (sigaction(numbers[i], NULL, &before[i]) == 0 && before[i].sa_handler != SIG_IGN)
            sigaction(numbers[i], &action, NULL);
    return open_pool;
}

void workers_close(pool *workers)
{
    alarm(0);
    for (size_t i = 0; i < LENGTH(numbers); i++)
        sigaction(numbers[i], &before[i], NULL);
    pool_destroy(workers);
}

int workers_interruption(void)
{
    return interruption;
}
