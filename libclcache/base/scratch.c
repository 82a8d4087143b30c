#include "base/scratch.h"

#include "base/clock.h"
#include "base/digest.h"
#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* A folder's name is this prefix, some hex digits that identify the machine's current boot, and some random
 * ones. */
#define PREFIX "clcache-tmp-"
#define LOCK_FILE ".clcache-lock"

enum { BOOT_DIGITS = 6, RANDOM_DIGITS = 8, MAX_PARENTS = 6, MAX_TRIES = 20, LEAST_ROOM = 256 << 10 };

/* A new folder briefly has no lock file. One that still has none after this long was left by a killed
 * process. */
enum { GRACE_SECONDS = 60 };

static size_t list_parents(const char *preferred, const char *parents[MAX_PARENTS])
{
    const char *all[MAX_PARENTS] = {preferred,  secure_getenv("TMPDIR"),         "/tmp", "/var/tmp",
                                    "/dev/shm", secure_getenv("XDG_RUNTIME_DIR")};
    size_t count = 0;
    for (size_t i = 0; i < MAX_PARENTS; i++)
        if (all[i] && all[i][0] == '/')
            parents[count++] = all[i];
    return count;
}

static digest_hex boot_digits(void)
{
    buffer id = {0};
    file_read("/proc/sys/kernel/random/boot_id", 64, &id);
    digest_hex digits = digest_to_hex(digest_of(buffer_span(&id)));
    buffer_free(&id);
    return digits;
}

static bool is_our_name(span name)
{
    span digits = span_from(name, strlen(PREFIX));
    return span_starts_with(name, PREFIX) && digits.size == BOOT_DIGITS + RANDOM_DIGITS &&
           strspn(digits.data, "0123456789abcdef") == digits.size;
}

/* Opens and locks a folder's lock file without waiting. Returns the descriptor, or -1 with errno set. EEXIST
 * means that someone else holds the lock or is removing the folder. */
static int take_lock(span folder, int flags, int kind)
{
    buffer path = {0};
    buffer_format(&path, "%.*s/" LOCK_FILE, SPAN_ARGS(folder));
    if (path.failed) {
        errno = ENOMEM;
        return -1;
    }
    int lock = open(buffer_text(&path), flags | O_RDWR | O_NOFOLLOW | O_NONBLOCK, 0600);
    /* On a file system without locks, a shared lock counts as taken and an exclusive one as refused. So
     * folders can be used there, and are never taken for abandoned. */
    bool refused = lock >= 0 && flock(lock, kind | LOCK_NB) != 0 && (kind == LOCK_EX || errno == EWOULDBLOCK);
    if (lock >= 0 && (refused || !file_is_at(lock, buffer_text(&path)))) {
        close(lock);
        lock = -1;
        errno = EEXIST;
    }
    buffer_free(&path);
    return lock;
}

static void remove_if_abandoned(void *unused, const char *folder, const struct stat *status)
{
    (void)unused;
    int lock = take_lock(span_of(folder), O_CLOEXEC, LOCK_EX);
    if (lock >= 0 || (errno == ENOENT && status->st_mtime + GRACE_SECONDS < time(NULL)))
        folder_remove(folder);
    if (lock >= 0)
        close(lock);
}

typedef void folder_visitor(void *user, const char *folder, const struct stat *status);

/* Visits this user's temporary folders in one parent. */
static void visit_parent(const char *parent, folder_visitor *visit, void *user)
{
    DIR *items = opendir(parent);
    if (!items)
        return;
    buffer path = {0};
    for (const struct dirent *item; (item = readdir(items));) {
        if (!is_our_name(span_of(item->d_name)))
            continue;
        struct stat status;
        buffer_truncate(&path, 0);
        buffer_format(&path, "%s/%s", parent, item->d_name);
        if (path.failed || lstat(path.data, &status) != 0 || !S_ISDIR(status.st_mode) ||
            status.st_uid != geteuid())
            continue;
        /* A folder that another machine made is left alone, because that machine's lock may not be visible
         * here. */
        if (folder_is_on_network(parent) &&
            memcmp(item->d_name + strlen(PREFIX), boot_digits().text, BOOT_DIGITS) != 0)
            continue;
        visit(user, path.data, &status);
    }
    buffer_free(&path);
    closedir(items);
}

static void visit_parents(const char *preferred, folder_visitor *visit, void *user)
{
    const char *parents[MAX_PARENTS];
    struct stat seen[MAX_PARENTS] = {0};
    size_t count = list_parents(preferred, parents);
    for (size_t i = 0; i < count; i++) {
        bool fresh = stat(parents[i], &seen[i]) == 0;
        for (size_t earlier = 0; fresh && earlier < i; earlier++)
            fresh = !file_same(&seen[earlier], &seen[i]);
        if (fresh)
            visit_parent(parents[i], visit, user);
    }
}

void scratch_sweep(const char *preferred)
{
    visit_parents(preferred, remove_if_abandoned, NULL);
}

static void add_size(void *total, const char *folder, const struct stat *status)
{
    (void)status;
    *(uint64_t *)total += folder_size(folder);
}

uint64_t scratch_measure(const char *preferred)
{
    uint64_t bytes = 0;
    visit_parents(preferred, add_size, &bytes);
    return bytes;
}

int scratch_check_place(const char *folder, scratch_needs needs)
{
    struct statvfs disk;
    if (needs.forbidden && strpbrk(folder, needs.forbidden))
        return EILSEQ;
    if (faccessat(AT_FDCWD, folder, W_OK | X_OK, AT_EACCESS) != 0 || statvfs(folder, &disk) != 0)
        return errno;
    if (needs.executable && (disk.f_flag & ST_NOEXEC))
        return ENOEXEC;
    /* A file system without a limit reports no blocks at all. */
    uint64_t room = (uint64_t)(geteuid() == 0 ? disk.f_bfree : disk.f_bavail) * disk.f_frsize;
    return disk.f_blocks > 0 && (room < needs.room || room < LEAST_ROOM) ? ENOSPC : 0;
}

static int make_in(scratch_folder *self, const char *parent, scratch_needs needs)
{
    int error = EEXIST;
    for (int i = 0; error == EEXIST && i < MAX_TRIES; i++) {
        uint64_t seed[] = {clock_wall(), (uint64_t)gettid(), (uintptr_t)self};
        buffer_truncate(&self->path, 0);
        buffer_format(&self->path, "%s/" PREFIX "%.*s%.*s", parent, BOOT_DIGITS, boot_digits().text,
                      RANDOM_DIGITS, digest_to_hex(digest_of((span){(const char *)seed, sizeof seed})).text);
        error = self->path.failed ? ENOMEM : mkdir(self->path.data, 0700) == 0 ? 0 : errno;
        if (error)
            continue;
        self->lock =
            take_lock(buffer_span(&self->path), O_CREAT | (needs.inherited ? 0 : O_CLOEXEC), LOCK_SH);
        error = self->lock < 0 ? errno : 0;
        if (error)
            rmdir(self->path.data);
    }
    return error;
}

static const char *explain(int error)
{
    return error == ENOEXEC  ? "it is mounted noexec"
           : error == EILSEQ ? "its path has a character that the OpenCL compiler would misread"
                             : strerror(error);
}

bool scratch_make(scratch_folder *self, scratch_needs needs, reason *why)
{
    static atomic_bool swept;
    if (!atomic_exchange(&swept, true) || needs.preferred)
        scratch_sweep(needs.preferred);

    *self = (scratch_folder){0};
    const char *parents[MAX_PARENTS];
    size_t count = list_parents(needs.preferred, parents);
    reason first = {""};
    for (size_t i = 0; i < count; i++) {
        int error = scratch_check_place(parents[i], needs);
        if (!error)
            error = make_in(self, parents[i], needs);
        if (!error)
            return true;
        if (i == 0)
            reason_set(&first, "cannot make a folder in %s: %s", parents[i], explain(error));
    }
    buffer_free(&self->path);
    return because(why, "%s, and no other temporary place is usable; set TMPDIR to another folder",
                   first.text);
}

void scratch_remove(scratch_folder *self)
{
    if (self->path.size > 0) {
        close(self->lock);
        folder_remove(self->path.data);
    }
    buffer_free(&self->path);
}

void scratch_release(scratch_folder *self)
{
    struct stat status;
    if (self->path.size > 0) {
        close(self->lock);
        if (lstat(self->path.data, &status) == 0)
            remove_if_abandoned(NULL, self->path.data, &status);
    }
    buffer_free(&self->path);
}

bool scratch_hold(const char *path)
{
    bool held = false;
    for (span rest = span_of(path), name; span_split(&rest, '/', &name);) {
        span folder = {path, (size_t)(name.data + name.size - path)};
        int lock = is_our_name(name) ? take_lock(folder, O_CLOEXEC, LOCK_SH) : -1;
        if (lock >= 0) {
            held |= file_keep_open(lock);
            close(lock);
        }
    }
    return held;
}
