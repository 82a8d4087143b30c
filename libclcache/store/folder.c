#include "store/folder.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/lock.h"
#include "store/fault.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <unistd.h>

static bool trusted_owner(const struct stat *status)
{
    return status->st_uid == 0 || status->st_uid == geteuid();
}

static bool shared_with_us(const struct stat *folder)
{
    return (folder->st_mode & S_IWGRP) && (folder->st_gid == getegid() || group_member(folder->st_gid));
}

int folder_check(const char *path, folder_use use, struct stat *folder)
{
    int error = stat(path, folder) == 0 ? 0 : errno;
    if (error == ENOENT && use != FOLDER_MAKE)
        return FAULT_ABSENT;
    if (error == ENOENT && (error = folder_make(path)) == 0)
        error = stat(path, folder) == 0 ? 0 : errno;
    if (error)
        return error;
    if (!S_ISDIR(folder->st_mode))
        return ENOTDIR;
    if (folder->st_mode & S_IWOTH)
        return FAULT_OPEN_TO_ALL;
    return trusted_owner(folder) || shared_with_us(folder) ? 0 : FAULT_OTHER_USER;
}

static int create(const struct stat *folder, const char *path, int flags)
{
    int descriptor = lock_open(path, flags | O_EXCL, 0600);
    if (descriptor < 0)
        return -1;
    /* If the file cannot be given the folder's group, its own group gets no more access than everyone
     * else. */
    mode_t mode = S_IRUSR | S_IWUSR | (folder->st_mode & (S_IRGRP | S_IWGRP | S_IROTH));
    if (fchown(descriptor, (uid_t)-1, folder->st_gid) != 0)
        mode &= ~(mode_t)S_IRWXG | (mode & S_IROTH ? S_IRGRP : 0);
    fchmod(descriptor, mode);
    return descriptor;
}

static int open_or_create(const struct stat *folder, const char *path, int flags)
{
    for (uint64_t deadline = clock_polling() + 100 * MILLISECOND;;) {
        int descriptor = flags & O_EXCL ? -1 : lock_open(path, flags & ~O_CREAT, 0);
        if (descriptor >= 0 || !(flags & O_CREAT))
            return descriptor;
        if (flags & O_EXCL)
            return create(folder, path, flags);
        /* Another member of the group may have just made the file, and not yet have set its permissions. */
        bool again = errno == EACCES && shared_with_us(folder);
        if (errno == ENOENT) {
            descriptor = create(folder, path, flags);
            again = descriptor < 0 && errno == EEXIST;
        }
        if (!again || !lock_pause(MILLISECOND / 10, deadline))
            return descriptor;
    }
}

static int check_file(const struct stat *folder, int descriptor, struct stat *file)
{
    int error = fstat(descriptor, file) == 0 ? file_check_regular(file) : errno;
    if (error)
        return error;
    if ((file->st_mode & S_IWOTH) && (folder->st_mode & S_IXOTH))
        return FAULT_OPEN_TO_ALL;
    return trusted_owner(file) || (folder->st_mode & S_IWGRP) ? 0 : FAULT_OTHER_USER;
}

int folder_open_file(const struct stat *folder, const char *path, int flags, int *descriptor,
                     struct stat *file)
{
    /* Nothing is written through a link, which could lead out of the folder. */
    *descriptor = open_or_create(folder, path, flags == O_RDONLY ? flags : flags | O_NOFOLLOW);
    if (*descriptor < 0)
        return errno == ENOENT && !(flags & O_CREAT) ? FAULT_ABSENT : errno;
    int error = check_file(folder, *descriptor, file);
    if (error) {
        lock_close(*descriptor);
        *descriptor = -1;
    }
    return error;
}

/* Whoever owns the running program can run code in it anyway. */
static bool owns_this_program(const struct stat *file)
{
    struct stat program;
    return stat("/proc/self/exe", &program) == 0 && program.st_uid == file->st_uid;
}

/* Who owns the folder matters less than for a cache: we make no files there, and a file that the owner puts
 * in the bundle's place has to pass this check too. A sticky folder such as /tmp may be writable by all,
 * since nobody else can replace a file in it. */
static int check_bundle_trust(const struct stat *folder, const struct stat *file)
{
    bool open_to_all = folder->st_mode & S_IWOTH;
    if ((open_to_all && !(folder->st_mode & S_ISVTX)) ||
        ((file->st_mode & S_IWOTH) && (folder->st_mode & S_IXOTH)))
        return FAULT_BUNDLE_OPEN_TO_ALL;
    bool from_group =
        !open_to_all && (folder->st_mode & S_IWGRP) && (trusted_owner(folder) || shared_with_us(folder));
    return trusted_owner(file) || from_group || owns_this_program(file) ? 0 : FAULT_BUNDLE_OTHER_USER;
}

/* Opens a file, and gives the status of the folder that it is in once symbolic links are followed. A file
 * that is in no folder, such as a memory file named by /proc/self/fd/N, is treated as if its folder were
 * private. */
static int open_with_folder(const char *path, int *descriptor, struct stat *folder)
{
    *folder = (struct stat){0};
    char *real = NULL;
    *descriptor = lock_open(path, O_RDONLY | O_NOFOLLOW, 0);
    if (*descriptor < 0 && errno == ELOOP) {
        real = realpath(path, NULL);
        *descriptor = lock_open(real ? real : path, real ? O_RDONLY | O_NOFOLLOW : O_RDONLY, 0);
        path = real;
    }
    int error = *descriptor < 0 ? errno : 0;
    if (!error && path) {
        buffer name = {0};
        buffer_add_span(&name, path_folder(path));
        buffer_add_text(&name, ".");
        error = name.failed ? ENOMEM : stat(name.data, folder) == 0 ? 0 : errno;
        buffer_free(&name);
    }
    free(real);
    return error;
}

int folder_open_bundle(const char *path, int *descriptor)
{
    struct stat folder;
    struct stat file;
    int error = open_with_folder(path, descriptor, &folder);
    if (error || fstat(*descriptor, &file) != 0)
        return error ? error : errno;
    error = file_check_regular(&file);
    if (error)
        return error;
    error = check_bundle_trust(&folder, &file);
    /* A read-only mount is trusted. Whoever mounted it chose its content, and its owners and modes often come
     * from another system. */
    struct statvfs disk;
    return error && fstatvfs(*descriptor, &disk) == 0 && (disk.f_flag & ST_RDONLY) ? 0 : error;
}
