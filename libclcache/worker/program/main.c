/* A worker is two processes. The compiler loads the driver and does the jobs. Its parent, the supervisor,
 * loads no driver and so cannot hang with one. The supervisor reports how the compiler ended, stops it when
 * the caller is gone, and removes its temporary files. */
#include "base/file.h"
#include "base/scratch.h"
#include "worker/program/jobs.h"
#include "worker/protocol.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LOWEST_PRIORITY = 19, MOST_OUTPUT = 1 << 20 };

static void close_inherited(void *user, const char *path, const char *name)
{
    (void)user;
    (void)path;
    int descriptor = (int)strtol(name, NULL, 10);
    if (descriptor > STDERR_FILENO)
        close(descriptor);
}

/* Closes the descriptors that the caller leaked to us, and moves the socket away from the standard input,
 * where a linker that the driver starts would inherit it. */
static int take_socket(void)
{
    folder_each("/proc/self/fd", close_inherited, NULL);
    int socket = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    dup2(STDOUT_FILENO, STDIN_FILENO);
    return socket;
}

static _Noreturn void compile_in_child(int socket, char **arguments, const char *folder, const char *output)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    /* With a process group of its own, it can be killed together with the linkers that it starts. */
    setpgid(0, 0);
    if (arguments[3] && strcmp(arguments[3], WORKER_BACKGROUND) == 0)
        setpriority(PRIO_PROCESS, 0, LOWEST_PRIORITY);
    int printed = open(output, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    dup2(printed, STDOUT_FILENO);
    dup2(printed, STDERR_FILENO);

    buffer hello = {0};
    put_span(&hello, span_of(WORKER_VERSION));
    put_u32(&hello, (uint32_t)getppid());
    put_u32(&hello, (uint32_t)getpid());
    if (message_send(socket, MESSAGE_HELLO, buffer_span(&hello), NULL))
        jobs_serve(socket, arguments[1], arguments[2], folder);
    _exit(EXIT_SUCCESS);
}

/* Reads one signal, and tells whether it is a SIGCHLD for a child that has not ended. qemu-user ignores
 * SA_NOCLDSTOP, and so also reports a child that was only paused. */
static bool is_child_only_paused(pid_t child, int signals)
{
    struct signalfd_siginfo taken;
    siginfo_t ended = {0};
    return read(signals, &taken, sizeof taken) == sizeof taken && taken.ssi_signo == SIGCHLD &&
           waitid(P_PID, (id_t)child, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 && ended.si_pid == 0;
}

/* Waits until the child ends, the caller closes the socket, or a signal tells us to end. Then kills whatever
 * is left, and returns the child's wait status. */
static int supervise(pid_t child, int socket, int signals)
{
    struct pollfd watched[] = {{socket, POLLRDHUP, 0}, {signals, POLLIN, 0}};
    while (poll(watched, LENGTH(watched), -1) < 0
               ? errno == EINTR
               : !watched[0].revents && is_child_only_paused(child, signals))
        continue;
    int status = 0;
    kill(child, SIGKILL);
    kill(-child, SIGKILL);
    waitpid(child, &status, 0);
    return status;
}

static int watch_signals(void)
{
    const int numbers[] = {SIGCHLD, SIGTERM, SIGINT, SIGHUP};
    sigset_t watched;
    sigemptyset(&watched);
    for (size_t i = 0; i < LENGTH(numbers); i++)
        sigaddset(&watched, numbers[i]);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL, .sa_flags = SA_NOCLDSTOP}, NULL);
    sigprocmask(SIG_BLOCK, &watched, NULL);
    return signalfd(-1, &watched, SFD_CLOEXEC);
}

static void report_end(int socket, int status, const char *output)
{
    buffer printed = {0};
    buffer message = {0};
    file_read(output, MOST_OUTPUT, &printed);
    put_u32(&message, (uint32_t)status);
    put_span(&message, buffer_span(&printed));
    /* A caller that is not listening must not hold us up. */
    fcntl(socket, F_SETFL, O_NONBLOCK);
    message_send(socket, MESSAGE_ENDED, buffer_span(&message), NULL);
    buffer_free(&message);
    buffer_free(&printed);
}

int main(int argc, char **argv)
{
    if (argc < 3) {
        fputs(WORKER_NAME ": clcc and libclcache start this program; it is not for use by hand\n", stderr);
        return 2;
    }
    int socket = take_socket();
    int signals = watch_signals();
    scratch_folder folder = {0};
    buffer output = {0};
    reason why;
    pid_t child = -1;
    if (scratch_make(&folder, (scratch_needs){.room = 16 << 20, .executable = true}, &why)) {
        buffer_format(&output, "%s/output", buffer_text(&folder.path));
        if ((child = fork()) == 0)
            compile_in_child(socket, argv, buffer_text(&folder.path), buffer_text(&output));
        reason_set(&why, "the worker cannot start its compiler: %s", strerror(errno));
    }
    if (child > 0)
        report_end(socket, supervise(child, socket, signals), buffer_text(&output));
    else
        message_send(socket, MESSAGE_UNFIT, span_of(why.text), NULL);
    scratch_remove(&folder);
    _exit(child > 0 ? EXIT_SUCCESS : EXIT_FAILURE);
}
