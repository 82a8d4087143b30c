#include "compile/workers.h"

#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

/* After an interruption, the tool has this long to store what has been compiled. Then SIGALRM ends it, since
 * nothing else would end a wait for another process's lock. */
enum { GRACE_SECONDS = 3 };

static const int handled_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGALRM};
static struct sigaction before[LENGTH(handled_signals)];
static atomic_int interruption;
static pool *_Atomic open_pool;

static void on_signal(int number)
{
    if (number == SIGALRM)
        _exit(128 + (interruption ? interruption : number));
    if (atomic_exchange(&interruption, number) == 0)
        alarm(GRACE_SECONDS);
    pool_cancel(open_pool); // NOLINT(bugprone-signal-handler): it only sets an atomic flag
}

pool *workers_open(worker_options options)
{
    open_pool = must(pool_create((pool_settings){
        (size_t)options.jobs, .seconds = options.timeout < INT32_MAX ? (size_t)options.timeout : INT32_MAX}));
    const struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    for (size_t i = 0; i < LENGTH(handled_signals); i++)
        if (sigaction(handled_signals[i], NULL, &before[i]) == 0 && before[i].sa_handler != SIG_IGN)
            sigaction(handled_signals[i], &action, NULL);
    return open_pool;
}

void workers_close(pool *workers)
{
    alarm(0);
    for (size_t i = 0; i < LENGTH(handled_signals); i++)
        sigaction(handled_signals[i], &before[i], NULL);
    pool_destroy(workers);
}

int workers_interruption(void)
{
    return interruption;
}
