#include "worker/spawn.h"

#include "base/file.h"
#include "driver/isa.h"
#include "worker/protocol.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static buffer program;

/* Takes a file as the worker's program, unless one has been found already. An executable that links this code
 * may lie in a folder that others can write to, such as /tmp. So the file must belong to that executable's
 * owner, to root or to this user, and must not be writable by everyone. */
static void consider(span folder, const char *rest, uid_t owner)
{
    buffer path = {0};
    struct stat file;
    buffer_format(&path, "%.*s%s", SPAN_ARGS(folder), rest);
    if (program.size == 0 && stat(buffer_text(&path), &file) == 0 && S_ISREG(file.st_mode) &&
        (file.st_uid == owner || file.st_uid == 0 || file.st_uid == geteuid()) && !(file.st_mode & S_IWOTH) &&
        access(path.data, X_OK) == 0)
        buffer_add_span(&program, buffer_span(&path));
    buffer_free(&path);
}

/* Looks beside the file that holds this code, then in the library folder of the tool's installation, and last
 * in the folder that the build was configured to install to. */
static void find_program(void)
{
    Dl_info place;
    struct link_map *holder = NULL;
    dladdr1(&program, &place, (void **)&holder, RTLD_DL_LINKMAP);
    char *self = realpath(holder && holder->l_name[0] ? holder->l_name : "/proc/self/exe", NULL);
    struct stat file = {0};
    if (self && stat(self, &file) == 0) {
        consider(path_folder(self), WORKER_NAME, file.st_uid);
        consider(path_folder(self), LIBRARIES_FROM_TOOL "/" WORKER_NAME, file.st_uid);
    }
    consider(span_of(INSTALLED_LIBRARIES), "/" WORKER_NAME, file.st_uid);
    free(self);
}

bool worker_is_installed(reason *why)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_program);
    return program.size > 0 ||
           because(why, "there is no " WORKER_NAME " beside the library, or in " INSTALLED_LIBRARIES);
}

typedef struct {
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    char *arguments[5];
    char *const *environment;
    pid_t child;
    int error;
} spawn_request;

static int start(void *argument)
{
    spawn_request *self = argument;
    self->error = posix_spawn(&self->child, program.data, &self->actions, &self->attributes, self->arguments,
                              self->environment);
    return 0;
}

/* This is clone() under its other name. The sanitizers replace clone() with a version that assumes the child
 * gets a copy of the memory. */
extern int __clone(int (*body)(void *), void *stack, int flags, void *argument, ...);

/* Starts the worker from a short-lived intermediate process, so that init adopts it. That process shares our
 * memory while this thread sleeps. It sends no signal when it ends, so only a wait with __WALL can see it. */
static void start_hidden(spawn_request *self)
{
    _Alignas(64) char stack[48 << 10];
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_t between = __clone(start, stack + sizeof stack, CLONE_VM | CLONE_VFORK, self);
    if (between < 0 && errno == EINVAL) /* qemu-user supports only children that send SIGCHLD. */
        between = __clone(start, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, self);
    if (between < 0)
        self->error = errno;
    else
        waitpid(between, NULL, __WALL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    self->child = 0;
}

/* The worker gets a process group of its own, so that signals from the terminal reach only the caller. */
static void prepare(spawn_request *self, int socket)
{
    sigset_t signals;
    posix_spawn_file_actions_init(&self->actions);
    posix_spawn_file_actions_adddup2(&self->actions, socket, STDIN_FILENO);
    posix_spawn_file_actions_addopen(&self->actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&self->actions, STDOUT_FILENO, STDERR_FILENO);
    posix_spawnattr_init(&self->attributes);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&self->attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&self->attributes, &signals);
    posix_spawnattr_setflags(&self->attributes,
                             POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
}

/* Moves a descriptor above 2. An application that has closed a standard stream may still write to its
 * number. */
static int above_streams(int descriptor)
{
    if (descriptor > STDERR_FILENO)
        return descriptor;
    int moved = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(descriptor);
    return moved;
}

int worker_spawn(const device_info *device, spawn_settings settings, pid_t *child, reason *why)
{
    const char *library = device->library.path || !device->isa ? device->library.path : "";
    char identity[2 * sizeof(digest_hex)];
    snprintf(identity, sizeof identity, "%s%s%s", device->isa ? device->isa->name : "",
             device->isa ? "=" : "", digest_to_hex(device->digest).text);
    int ends[2];
    if (!worker_is_installed(why))
        return -1;
    if (!library)
        return fail(why, -1, "the device's driver is in no library that a worker could load");
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return fail(why, -1, "cannot start a worker: %s", strerror(errno));
    spawn_request self = {.arguments = {program.data, (char *)library, identity,
                                        settings.is_background ? (char *)WORKER_BACKGROUND : NULL},
                          .environment = settings.environment};
    prepare(&self, ends[1]);
    if (settings.is_hidden)
        start_hidden(&self);
    else
        start(&self);
    posix_spawnattr_destroy(&self.attributes);
    posix_spawn_file_actions_destroy(&self.actions);
    close(ends[1]);
    *child = self.child;
    if (!self.error)
        return above_streams(ends[0]);
    close(ends[0]);
    return fail(why, -1, "cannot start %s: %s", program.data, strerror(self.error));
}
