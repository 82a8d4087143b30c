#include "run/child.h"

#include "cli/command.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static sigset_t awaited;
static sigset_t mask_before;
static struct sigaction on_child_before;

static void restore_signals(void)
{
    sigaction(SIGCHLD, &on_child_before, NULL);
    sigprocmask(SIG_SETMASK, &mask_before, NULL);
}

pid_t child_start(void)
{
    /* Job control stops and resumes the whole process group, the tool included. */
    const int of_jobs[] = {SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT};
    sigfillset(&awaited);
    for (size_t i = 0; i < LENGTH(of_jobs); i++)
        sigdelset(&awaited, of_jobs[i]);
    sigprocmask(SIG_BLOCK, &awaited, &mask_before);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &on_child_before);

    fflush(NULL);
    pid_t parent = getpid();
    pid_t child = fork();
    if (child < 0)
        exit(complain(EXIT_FAILED, "cannot start a process: %s", strerror(errno)));
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (getppid() != parent)
            _exit(EXIT_FAILED);
        restore_signals();
    }
    return child;
}

/* Whether a signal must not be passed on: it reports on the child, the child sent it, or the terminal has
 * sent it to the child as well. */
static bool is_not_for_child(const siginfo_t *received, pid_t child)
{
    int number = received->si_signo;
    bool from_terminal =
        received->si_code == SI_KERNEL && (number == SIGINT || number == SIGQUIT || number == SIGWINCH);
    return number == SIGCHLD || from_terminal || received->si_pid == child;
}

int child_wait(pid_t child)
{
    int status = 0;
    siginfo_t received;
    /* As a container's first process, the tool inherits every orphan, such as the application's workers. */
    pid_t waited_for = getpid() == 1 ? -1 : child;
    for (pid_t ended; (ended = waitpid(waited_for, &status, WNOHANG)) != child && ended >= 0;)
        if (ended == 0 && sigwaitinfo(&awaited, &received) > 0 && !is_not_for_child(&received, child))
            kill(child, received.si_signo);
    /* The signal that ended the child may have been sent to the whole process group. We discard our copy, so
     * that the tool can still finish its work. */
    while (sigtimedwait(&awaited, &received, &(struct timespec){0}) > 0)
        continue;
    restore_signals();
    return status;
}

int child_imitate(int status)
{
    if (!WIFSIGNALED(status))
        return WEXITSTATUS(status);
    int number = WTERMSIG(status);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    /* A core dump of the tool would replace the child's. */
    prctl(PR_SET_DUMPABLE, 0);
    signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
    return 128 + number;
}
