#include "compile/pool.h"

#include "base/clock.h"
#include "base/file.h"
#include "cli/command.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define SECOND UINT64_C(1000000000)

typedef struct {
    pid_t pid; /* 0 while none runs */
    int socket;
    buffer folder;
    buffer output; /* the path of what it prints */
    void *ticket;  /* NULL while idle */
    uint64_t since;
} worker;

static volatile sig_atomic_t interruption;
static int wakeup[2] = {-1, -1};

/* A driver's thread may get the signal, so a pipe wakes the main one. */
static void on_signal(int number)
{
    int saved = errno;
    interruption = number;
    ssize_t written = write(wakeup[1], "", 1);
    (void)written;
    errno = saved;
}

static void catch_signals(void)
{
    if (wakeup[0] >= 0 || pipe2(wakeup, O_CLOEXEC | O_NONBLOCK) != 0)
        return;
    const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};
    for (size_t i = 0; i < LENGTH(numbers); i++) {
        struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
        struct sigaction before;
        if (sigaction(numbers[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(numbers[i], &action, NULL);
    }
}

int pool_interruption(void)
{
    return interruption;
}

/* In a process group of its own, so that its linkers can be stopped with it. */
static int spawn(worker *self, int socket)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, buffer_text(&self->output),
                                     O_WRONLY | O_CREAT | O_APPEND, 0600);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    char *arguments[] = {(char *)"clcc", (char *)"worker", self->folder.data, NULL};
    int error = posix_spawn(&self->pid, "/proc/self/exe", &actions, &attributes, arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

static bool start(pool *self, worker *fresh, reason *why)
{
    catch_signals();
    if (self->folder.size == 0 && !folder_make_private(&self->folder, why))
        return false;
    buffer_truncate(&fresh->folder, 0);
    buffer_truncate(&fresh->output, 0);
    buffer_format(&fresh->folder, "%s/%zu", buffer_text(&self->folder), self->started++);
    buffer_format(&fresh->output, "%s/output", buffer_text(&fresh->folder));
    int ends[2];
    int error = folder_make(buffer_text(&fresh->folder));
    if (!error && socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        error = errno;
    } else if (!error) {
        error = spawn(fresh, ends[1]);
        fresh->socket = ends[0];
        close(ends[1]);
        if (error)
            close(ends[0]);
    }
    fresh->pid = error ? 0 : fresh->pid;
    return !error || because(why, "cannot start a worker: %s", strerror(error));
}

/* Returns its wait status. */
static int stop(worker *self)
{
    int status = 0;
    kill(-self->pid, SIGKILL);
    while (waitpid(self->pid, &status, 0) < 0 && errno == EINTR)
        continue;
    close(self->socket);
    self->pid = 0;
    return status;
}

static void deliver(pool *self, worker *from, const answer *given)
{
    void *ticket = from->ticket;
    from->ticket = NULL;
    self->answered(self->user, ticket, given, clock_now() - from->since);
}

/* What the worker printed is the only log there is. */
static void deliver_failure(pool *self, worker *from, const reason *why)
{
    buffer output = {0};
    file_read(buffer_text(&from->output), 1 << 20, &output);
    deliver(self, from, &(answer){RESULT_FAILED, .log = buffer_span(&output), .note = span_of(why->text)});
    buffer_free(&output);
}

static void receive(pool *self, worker *from)
{
    buffer message = {0};
    answer given;
    if (message_receive(from->socket, &message) && take_answer(buffer_span(&message), &given)) {
        int ignored = truncate(buffer_text(&from->output), 0);
        (void)ignored;
        deliver(self, from, &given);
    } else {
        int status = stop(from);
        reason why;
        if (WIFSIGNALED(status))
            reason_set(&why, "the driver crashed: %s", strsignal(WTERMSIG(status)));
        else
            reason_set(&why, "the driver ended its process with status %d", WEXITSTATUS(status));
        deliver_failure(self, from, &why);
    }
    buffer_free(&message);
}

/* Waits until some job has ended. False when none was running, or after an interruption. */
static bool wait_for_one(pool *self)
{
    size_t count = COUNT(worker, self->workers);
    worker *workers = ITEMS(worker, self->workers);
    struct pollfd *watched = must(calloc(count + 1, sizeof *watched));
    uint64_t oldest = UINT64_MAX;
    for (size_t i = 0; i < count; i++) {
        watched[i] = (struct pollfd){workers[i].ticket ? workers[i].socket : -1, POLLIN, 0};
        if (workers[i].ticket && workers[i].since < oldest)
            oldest = workers[i].since;
    }
    watched[count] = (struct pollfd){wakeup[0], POLLIN, 0};
    uint64_t allowed = (uint64_t)self->timeout * SECOND;
    bool busy = oldest != UINT64_MAX && !interruption;
    if (busy) {
        uint64_t spent = clock_now() - oldest;
        uint64_t left = spent < allowed ? allowed - spent : 0;
        ppoll(watched, count + 1, &(struct timespec){(time_t)(left / SECOND), (long)(left % SECOND)}, NULL);
    }
    for (size_t i = 0; busy && i < count; i++) {
        if (watched[i].revents) {
            receive(self, &workers[i]);
        } else if (workers[i].ticket && clock_now() - workers[i].since >= allowed) {
            reason why;
            reason_set(&why, "the driver was stopped after %ld s; --timeout sets that limit", self->timeout);
            stop(&workers[i]);
            deliver_failure(self, &workers[i], &why);
        }
    }
    free(watched);
    return busy && !interruption;
}

static worker *find_idle(pool *self)
{
    do {
        EACH (worker, each, self->workers)
            if (!each->ticket)
                return each;
        if (COUNT(worker, self->workers) < (size_t)self->size)
            return must(PUSH(worker, self->workers));
    } while (wait_for_one(self));
    return NULL;
}

void pool_submit(pool *self, span message, void *ticket)
{
    worker *idle = find_idle(self);
    if (!idle || interruption) {
        self->answered(self->user, ticket, NULL, 0);
        return;
    }
    idle->ticket = ticket;
    idle->since = clock_now();
    reason why;
    if (!idle->pid && !start(self, idle, &why))
        deliver_failure(self, idle, &why);
    else if (!message_send(idle->socket, message))
        receive(self, idle);
}

void pool_finish(pool *self)
{
    while (wait_for_one(self))
        continue;
    EACH (worker, each, self->workers) {
        if (each->pid)
            stop(each);
        if (each->ticket)
            deliver(self, each, NULL);
        buffer_free(&each->folder);
        buffer_free(&each->output);
    }
    if (self->folder.size > 0)
        folder_remove(buffer_text(&self->folder));
    buffer_free(&self->folder);
    buffer_free(&self->workers);
}
