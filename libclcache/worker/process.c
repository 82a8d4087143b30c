#include "worker/process.h"

#include "base/clock.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* A worker in an application counts as hung if it uses less than STALL_WORK of processor time in
 * STALL_TIME. */
#define STALL_TIME (10 * SECOND)
#define STALL_WORK (20 * MILLISECOND)
#define REAP_TIME (400 * MILLISECOND)

typedef struct {
    worker_process *process;
    const call_settings *settings;
    uint64_t deadline; /* on clock_polling(), so that a pause of the whole process does not count */
    uint64_t next_check;
    uint64_t work; /* the worker's processor time at the last check */
    call_status status;
    reason *why;
} exchange;

static bool owns_socket(const worker_process *self)
{
    struct stat status;
    return self->is_running && fstat(self->socket, &status) == 0 && S_ISSOCK(status.st_mode) &&
           status.st_ino == self->socket_inode;
}

void process_dismiss(worker_process *self)
{
    if (owns_socket(self))
        shutdown(self->socket, SHUT_WR);
}

void process_disown(worker_process *self)
{
    if (owns_socket(self))
        close(self->socket);
    *self = (worker_process){0};
}

/* The supervisor's end of the socket closes only when it has cleaned up and exited. */
void process_reap(worker_process *self)
{
    struct pollfd closed = {self->socket, 0, 0};
    bool is_gone = owns_socket(self) && poll(&closed, 1, REAP_TIME / MILLISECOND) > 0;
    if (!is_gone && owns_socket(self) && self->compiler > 0) {
        kill(-self->compiler, SIGKILL);
        kill(self->supervisor, SIGCONT);
    }
    /* Even a hidden worker becomes our child if this process is init or a subreaper. */
    if (self->supervisor > 0)
        waitpid(self->supervisor, NULL, is_gone ? 0 : WNOHANG);
    process_disown(self);
}

static bool has_stalled(exchange *self)
{
    if (!self->settings->spawn.is_hidden || clock_polling() < self->next_check)
        return false;
    clockid_t clock;
    uint64_t before = self->work;
    if (self->process->compiler > 0 && clock_getcpuclockid(self->process->compiler, &clock) == 0)
        self->work = clock_read(clock);
    self->next_check = clock_polling() + STALL_TIME;
    return self->work < before + STALL_WORK;
}

static bool until_ready(void *user, int socket, short events)
{
    exchange *self = user;
    for (;;) {
        struct pollfd watched = {socket, events, 0};
        poll(&watched, 1, 25);
        if (*self->settings->is_cancelled)
            self->status = fail(self->why, CALL_CANCELLED, "the work was interrupted");
        else if (watched.revents)
            return true;
        else if (clock_polling() >= self->deadline)
            self->status = fail(self->why, CALL_TIMED_OUT, "the driver was stopped after %zu s",
                                self->settings->seconds);
        else if (has_stalled(self))
            self->status =
                fail(self->why, CALL_TIMED_OUT, "the worker hung: it used no processor time for %ju s",
                     (uintmax_t)(STALL_TIME / SECOND));
        else
            continue;
        return false;
    }
}

static bool start(exchange *self, const device_info *device, const message_waiter *waiter)
{
    worker_process *process = self->process;
    struct stat status = {0};
    process->socket = worker_spawn(device, self->settings->spawn, &process->supervisor, self->why);
    if (process->socket < 0)
        return false;
    fstat(process->socket, &status);
    process->socket_inode = status.st_ino;
    process->is_running = true;

    message_kind kind = MESSAGE_ENDED;
    buffer body = {0};
    reason_set(self->why, WORKER_NAME " ended before it sent its first message");
    bool received = message_receive(process->socket, &kind, &body, waiter);
    reader in = {buffer_span(&body), false};
    bool greeted = received && kind == MESSAGE_HELLO && span_is(take_span(&in), WORKER_VERSION);
    if (greeted) {
        process->supervisor = (pid_t)take_u32(&in);
        process->compiler = (pid_t)take_u32(&in);
    } else if (received) {
        reason_set(self->why, "%s",
                   kind == MESSAGE_UNFIT ? body.data
                                         : WORKER_NAME
                       " is of another release than this library; reinstall clcc");
    }
    buffer_free(&body);
    return greeted;
}

static call_status explain_end(span body, compiled *out)
{
    reader in = {body, false};
    int status = (int)take_u32(&in);
    buffer_add_span(&out->log, take_span(&in));
    if (!WIFSIGNALED(status))
        return fail(&out->note, status ? CALL_CRASHED : CALL_KILLED,
                    "the driver ended its process with status %d", WEXITSTATUS(status));
    int number = WTERMSIG(status);
    bool is_from_outside = number == SIGKILL || number == SIGTERM || number == SIGINT || number == SIGHUP;
    return fail(&out->note, is_from_outside ? CALL_KILLED : CALL_CRASHED, "the driver %s: %s",
                is_from_outside ? "was killed" : "crashed", strsignal(number));
}

static call_status call_once(exchange *self, const device_info *device, message_kind kind, span body,
                             compiled *out)
{
    worker_process *process = self->process;
    const message_waiter waiter = {until_ready, self};
    self->deadline = clock_polling() + self->settings->seconds * SECOND;
    self->next_check = clock_polling() + STALL_TIME;
    if (!process->is_running && !start(self, device, &waiter))
        return self->status == CALL_CANCELLED ? CALL_CANCELLED : CALL_NO_WORKER;

    /* Even if the job cannot be sent, the worker may have left a message that says why. */
    self->status = fail(self->why, CALL_KILLED, "the worker was killed");
    buffer reply = {0};
    bool sent = message_send(process->socket, kind, body, &waiter);
    if ((sent || self->status == CALL_KILLED) && message_receive(process->socket, &kind, &reply, &waiter)) {
        if (kind == MESSAGE_RESULT && take_compiled(&(reader){buffer_span(&reply), false}, out))
            self->status = CALL_ANSWERED;
        else if (kind == MESSAGE_UNFIT)
            self->status = fail(self->why, CALL_NO_WORKER, "%s", reply.data);
        else if (kind == MESSAGE_ENDED)
            self->status = explain_end(buffer_span(&reply), out);
    }
    buffer_free(&reply);
    return self->status;
}

call_status process_call(worker_process *self, const call_settings *settings, const device_info *device,
                         message_kind kind, span body, compiled *out)
{
    if (!owns_socket(self))
        *self = (worker_process){0};
    for (;;) {
        bool is_reused = self->is_running;
        exchange call = {self, settings, .why = &out->note};
        call_status status = call_once(&call, device, kind, body, out);
        if (status == CALL_ANSWERED)
            return status;
        process_dismiss(self);
        process_reap(self);
        /* A worker that was already running may have ended while it was idle, so a new one gets a try. */
        if (!is_reused || status != CALL_KILLED) {
            out->error =
                device->isa && status == CALL_NO_WORKER ? CL_COMPILER_NOT_AVAILABLE : CL_OUT_OF_RESOURCES;
            return status;
        }
        compiled_free(out);
    }
}
