#include "store/folder.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/lock.h"
#include "store/fault.h"

#include <errno.h>
#include <fcntl.h>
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
    if (!trusted_owner(folder) && !shared_with_us(folder))
        return FAULT_OTHER_USER;
    return use != FOLDER_READ && folder_is_on_network(path) ? FAULT_NETWORK : 0;
}

static int create(const struct stat *folder, const char *path, int flags)
{
    int descriptor = lock_open(path, flags | O_EXCL, 0600);
    if (descriptor < 0)
        return -1;
    /* A file that cannot have the folder's group gives its own group no more than everybody. */
    mode_t mode = S_IRUSR | S_IWUSR | (folder->st_mode & (S_IRGRP | S_IWGRP | S_IROTH));
    if (fchown(descriptor, (uid_t)-1, folder->st_gid) != 0)
        mode &= ~(mode_t)S_IRWXG | (mode & S_IROTH ? S_IRGRP : 0);
    fchmod(descriptor, mode);
    return descriptor;
}

static int open_or_create(const struct stat *folder, const char *path, int flags)
{
    for (uint64_t deadline = clock_now() + 100000000;;) {
        int descriptor = flags & O_EXCL ? -1 : lock_open(path, flags & ~O_CREAT, 0);
        if (descriptor >= 0 || !(flags & O_CREAT))
            return descriptor;
        if (flags & O_EXCL)
            return create(folder, path, flags);
        /* Another member of the group may have made the file, and be about to share it. */
        bool again = errno == EACCES && shared_with_us(folder);
        if (errno == ENOENT) {
            descriptor = create(folder, path, flags);
            again = descriptor < 0 && errno == EEXIST;
        }
        if (!again || !lock_pause(100000, deadline))
            return descriptor;
    }
}

static int check_file(const struct stat *folder, int descriptor, struct stat *file)
{
    if (fstat(descriptor, file) != 0)
        return errno;
    if (!S_ISREG(file->st_mode))
        return S_ISDIR(file->st_mode) ? EISDIR : FILE_NOT_REGULAR;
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
