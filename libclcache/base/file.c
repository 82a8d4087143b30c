#include "base/file.h"

#include "base/clock.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

const char *file_strerror(int error)
{
    return error == FILE_NOT_REGULAR ? "not a regular file (a FIFO, a socket or a device)" : strerror(error);
}

static int read_to_end(int descriptor, size_t expected, size_t limit, buffer *content)
{
    size_t start = content->size;
    for (size_t room = expected + 1;;) {
        size_t size = content->size;
        char *next = buffer_extend_to_fill(content, room);
        if (!next)
            return ENOMEM;
        ssize_t count = read(descriptor, next, room);
        int error = count < 0 ? errno : 0;
        buffer_truncate(content, size + (count > 0 ? (size_t)count : 0));
        if (count == 0 || (error && error != EINTR))
            return error;
        if (content->size - start > limit)
            return EFBIG;
        /* A file that gives exactly its size when one more byte was asked for is at its end. */
        if (size == start && count > 0 && (size_t)count == expected)
            return 0;
        room = 65536;
    }
}

int file_read_from(int descriptor, size_t limit, buffer *content)
{
    return read_to_end(descriptor, 0, limit, content);
}

int file_read(const char *path, size_t limit, buffer *content)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (descriptor < 0)
        return errno;
    struct stat status = {0};
    int error = fstat(descriptor, &status) == 0 ? file_check_regular(&status) : errno;
    if (!error && (uint64_t)status.st_size > limit)
        error = EFBIG;
    if (!error)
        error = read_to_end(descriptor, (size_t)status.st_size, limit, content);
    close(descriptor);
    return error;
}

bool file_size_allowed(uint64_t size)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY || size <= limit.rlim_cur;
}

int file_write_to(int descriptor, span content)
{
    while (content.size > 0) {
        ssize_t count = write(descriptor, content.data, content.size);
        if (count < 0 && errno != EINTR)
            return errno;
        content = span_from(content, count > 0 ? (size_t)count : 0);
    }
    return 0;
}

void file_append_to(int descriptor, span line)
{
    struct stat status;
    if (fstat(descriptor, &status) == 0 &&
        (!S_ISREG(status.st_mode) || file_size_allowed((uint64_t)status.st_size + line.size)))
        file_write_to(descriptor, line);
}

void file_append(const char *path, span line)
{
    int descriptor = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666);
    if (descriptor < 0)
        return;
    file_append_to(descriptor, line);
    close(descriptor);
}

int file_create(const char *path, span content, mode_t mode)
{
    if (!file_size_allowed(content.size))
        return EFBIG;
    int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (descriptor < 0)
        return errno;
    int error = file_write_to(descriptor, content);
    if (close(descriptor) != 0 && !error)
        error = errno;
    if (error)
        unlink(path);
    return error;
}

int file_replace(const char *path, span content, mode_t mode)
{
    buffer temporary = {0};
    path_add_temporary(&temporary, path);
    int error = temporary.failed ? ENOMEM : file_create(buffer_text(&temporary), content, mode);
    if (!error && rename(buffer_text(&temporary), path) != 0) {
        error = errno;
        unlink(buffer_text(&temporary));
    }
    buffer_free(&temporary);
    return error;
}

int file_output(const char *path, span content)
{
    struct stat status;
    if (lstat(path, &status) != 0 || S_ISREG(status.st_mode))
        return file_replace(path, content, 0666);
    bool is_special = stat(path, &status) == 0 && !S_ISREG(status.st_mode);
    if (!is_special && !file_size_allowed(content.size))
        return EFBIG;
    int descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (descriptor < 0)
        return errno;
    int error = file_write_to(descriptor, content);
    return close(descriptor) != 0 && !error ? errno : error;
}

int file_ensure(const char *path, span content)
{
    buffer text = {0};
    int error = file_read(path, content.size, &text);
    bool up_to_date = !error && span_equal(buffer_span(&text), content);
    buffer_free(&text);
    if (error == ENOENT)
        folder_make_parents(path);
    return up_to_date ? 0 : file_replace(path, content, 0600);
}

int file_check_regular(const struct stat *status)
{
    return S_ISREG(status->st_mode) ? 0 : S_ISDIR(status->st_mode) ? EISDIR : FILE_NOT_REGULAR;
}

bool file_same(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

bool file_is_at(int descriptor, const char *path)
{
    struct stat opened;
    struct stat named;
    return fstat(descriptor, &opened) == 0 && stat(path, &named) == 0 && file_same(&opened, &named);
}

/* A memory map keeps the file open just as a descriptor does. This map is never accessed or removed. */
bool file_keep_open(int descriptor)
{
    return mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, descriptor, 0) != MAP_FAILED;
}

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

span path_folder(const char *path)
{
    return (span){path, (size_t)(path_name(path) - path)};
}

void path_add_absolute(buffer *out, const char *path)
{
    char *here = path && path[0] && path[0] != '/' ? getcwd(NULL, 0) : NULL;
    if (here)
        buffer_format(out, "%s/", here[1] ? here : "");
    free(here);
    buffer_add_text(out, path);
}

void path_add_temporary(buffer *out, const char *path)
{
    /* The name is shortened, because it may already be as long as the file system allows. */
    buffer_format(out, "%.*s%.200s.%x-%llx.tmp", SPAN_ARGS(path_folder(path)), path_name(path),
                  (unsigned)gettid(), (unsigned long long)clock_now());
}

/* Tries the folder itself first, because its parents nearly always exist. */
static int make_with_parents(char *path)
{
    if (mkdir(path, 0700) == 0 || errno == EEXIST)
        return 0;
    char *slash = strrchr(path, '/');
    if (errno != ENOENT || !slash || slash == path)
        return errno;
    *slash = '\0';
    int error = make_with_parents(path);
    *slash = '/';
    if (error)
        return error;
    return mkdir(path, 0700) == 0 || errno == EEXIST ? 0 : errno;
}

int folder_make(const char *path)
{
    char *copy = strdup(path);
    int error = copy ? make_with_parents(copy) : ENOMEM;
    free(copy);
    return error;
}

int folder_make_parents(const char *path)
{
    span folder = path_folder(path);
    if (folder.size <= 1)
        return 0;
    char *copy = strndup(folder.data, folder.size - 1);
    int error = copy ? make_with_parents(copy) : ENOMEM;
    free(copy);
    return error;
}

static int remove_item(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    remove(path);
    return 0;
}

void folder_remove(const char *path)
{
    nftw(path, remove_item, 8, FTW_DEPTH | FTW_PHYS);
}

static void add_size(void *total, const char *path, const char *name)
{
    (void)name;
    *(uint64_t *)total += folder_size(path);
}

uint64_t folder_size(const char *path)
{
    struct stat status;
    if (lstat(path, &status) != 0)
        return 0;
    uint64_t total = (uint64_t)status.st_blocks * 512;
    if (S_ISDIR(status.st_mode))
        folder_each(path, add_size, &total);
    return total;
}

static int by_name(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

int folder_each(const char *path, void (*visit)(void *user, const char *path, const char *name), void *user)
{
    struct dirent **items = NULL;
    int count = scandir(path, &items, NULL, by_name);
    if (count < 0)
        return errno;
    const char *slash = path[strlen(path) - 1] == '/' ? "" : "/";
    buffer item = {0};
    for (int i = 0; i < count; i++) {
        const char *name = items[i]->d_name;
        buffer_truncate(&item, 0);
        buffer_format(&item, "%s%s%s", path, slash, name);
        if (!item.failed && strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
            visit(user, buffer_text(&item), name);
        free(items[i]);
    }
    free(items);
    int error = item.failed ? ENOMEM : 0;
    buffer_free(&item);
    return error;
}
