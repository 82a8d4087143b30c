/* Each subfolder corresponds to one byte of the root's lock file. Its holders have shared locks on that byte,
 * and removing it takes an exclusive one. The file's content is the number of bytes written since the last
 * trim. */
#include "base/unpacked.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/list.h"
#include "base/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LOCK_FILE ".lock"
#define HOLD_TIMEOUT (2 * SECOND) /* how long a new holder waits for a removal to end */
#define POLL_INTERVAL (MILLISECOND / 5)

enum { NAME_DIGITS = 32, BYTE_DIGITS = 15, MAX_ROOTS = 16 };

/* On some network file systems another machine's locks are not visible, so there a subfolder that was used
 * this recently is kept too. */
enum { NETWORK_GRACE_SECONDS = 7 * 86400 };

/* The lock files that this process has open. */
static struct {
    struct stat file;
    int descriptor;
} roots[MAX_ROOTS];
static size_t root_count;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void lock_roots(void)
{
    pthread_mutex_lock(&mutex);
}

static void unlock_roots(void)
{
    pthread_mutex_unlock(&mutex);
}

static void watch_forks(void)
{
    pthread_atfork(lock_roots, unlock_roots, unlock_roots);
}

/* Finds the byte of the lock file that corresponds to a subfolder. Returns false for any other name. */
static bool find_byte(const char *name, uint64_t *byte)
{
    char digits[BYTE_DIGITS + 1] = "";
    if (strspn(name, "0123456789abcdef") != NAME_DIGITS || name[NAME_DIGITS])
        return false;
    memcpy(digits, name, BYTE_DIGITS);
    *byte = strtoull(digits, NULL, 16);
    return true;
}

static int open_to_hold(const char *path)
{
    int flags = O_RDONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
    int descriptor = open(path, flags, 0666);
    if (descriptor < 0 && errno == ENOENT) {
        folder_make_parents(path);
        descriptor = open(path, flags, 0666);
    }
    return descriptor;
}

/* Returns a descriptor of the lock file, opening it if necessary. A remembered descriptor is checked first,
 * because the application may have closed it, and someone may have removed the root. */
static int find_descriptor(const char *path)
{
    struct stat named;
    struct stat opened;
    size_t count = stat(path, &named) == 0 ? root_count : 0;
    for (size_t i = 0; i < count && i < MAX_ROOTS; i++)
        if (file_same(&roots[i].file, &named) && fstat(roots[i].descriptor, &opened) == 0 &&
            file_same(&opened, &named))
            return roots[i].descriptor;

    int descriptor = open_to_hold(path);
    if (descriptor >= 0) {
        size_t slot = root_count++ % MAX_ROOTS;
        if (root_count > MAX_ROOTS && fstat(roots[slot].descriptor, &opened) == 0 &&
            file_same(&opened, &roots[slot].file))
            close(roots[slot].descriptor);
        roots[slot].descriptor = descriptor;
        fstat(descriptor, &roots[slot].file);
        file_keep_open(descriptor);
    }
    return descriptor;
}

bool unpacked_hold(const char *folder)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    uint64_t byte;
    if (!find_byte(path_name(folder), &byte))
        return false;
    buffer path = {0};
    buffer_format(&path, "%.*s" LOCK_FILE, SPAN_ARGS(path_folder(folder)));
    uint64_t deadline = clock_polling() + HOLD_TIMEOUT;
    int error;
    do {
        lock_roots();
        int descriptor = path.failed ? -1 : find_descriptor(path.data);
        error = descriptor < 0 ? ENOLCK : lock_try(descriptor, F_RDLCK, byte, 1);
        unlock_roots();
    } while (error == EAGAIN && lock_pause(POLL_INTERVAL, deadline));
    buffer_free(&path);
    utimensat(AT_FDCWD, folder, NULL, AT_SYMLINK_NOFOLLOW);
    return !error;
}

typedef struct {
    char name[NAME_DIGITS + 1];
    uint64_t byte;
    uint64_t size;
    struct timespec used;
} subfolder;

typedef LIST(subfolder) subfolder_list;

static void add_subfolder(void *user, const char *path, const char *name)
{
    subfolder_list *list = user;
    subfolder found = {0};
    struct stat status;
    if (!find_byte(name, &found.byte) || lstat(path, &status) != 0 || !S_ISDIR(status.st_mode))
        return;
    memcpy(found.name, name, NAME_DIGITS);
    found.size = folder_size(path);
    found.used = status.st_mtim;
    APPEND(*list, found);
}

static uint64_t list_subfolders(const char *root, subfolder_list *list)
{
    uint64_t total = 0;
    folder_each(root, add_subfolder, list);
    EACH (each, *list)
        total += each->size;
    return total;
}

uint64_t unpacked_measure(const char *root)
{
    subfolder_list list = {0};
    uint64_t total = list_subfolders(root, &list);
    LIST_FREE(list);
    return total;
}

static int by_use(const void *a, const void *b)
{
    struct timespec first = ((const subfolder *)a)->used;
    struct timespec second = ((const subfolder *)b)->used;
    if (first.tv_sec != second.tv_sec)
        return first.tv_sec < second.tv_sec ? -1 : 1;
    return (first.tv_nsec > second.tv_nsec) - (first.tv_nsec < second.tv_nsec);
}

static int open_to_change(const char *root)
{
    buffer path = {0};
    buffer_format(&path, "%s/" LOCK_FILE, root);
    int descriptor = lock_open(buffer_text(&path), O_RDWR | O_CREAT | O_NOFOLLOW, 0666);
    buffer_free(&path);
    return descriptor;
}

uint64_t unpacked_trim(const char *root, uint64_t max_bytes, int64_t used_since)
{
    subfolder_list list = {0};
    buffer path = {0};
    uint64_t total = list_subfolders(root, &list);
    int descriptor = list.count > 0 ? open_to_change(root) : -1;
    if (descriptor >= 0)
        SORT(list, by_use);
    int64_t safe_since = folder_is_on_network(root) ? time(NULL) - NETWORK_GRACE_SECONDS : INT64_MAX;
    EACH (each, list) {
        bool wanted = max_bytes > 0 && total <= max_bytes && each->used.tv_sec >= used_since;
        if (wanted || each->used.tv_sec >= safe_since || lock_try(descriptor, F_WRLCK, each->byte, 1) != 0)
            continue;
        buffer_truncate(&path, 0);
        buffer_format(&path, "%s/%s", root, each->name);
        if (!path.failed)
            folder_remove(path.data);
        total -= !path.failed && access(path.data, F_OK) != 0 ? each->size : 0;
        lock_try(descriptor, F_UNLCK, each->byte, 1);
    }
    lock_close(descriptor);
    buffer_free(&path);
    LIST_FREE(list);
    return total;
}

void unpacked_grew(const char *root, uint64_t bytes, uint64_t max_bytes)
{
    int descriptor = open_to_change(root);
    if (descriptor < 0)
        return;
    /* Two processes may overwrite each other's count, which only delays a trim. */
    uint64_t written = 0;
    bool known = pread(descriptor, &written, sizeof written, 0) == sizeof written;
    bool due = !known || written > max_bytes / 8 || written + bytes > max_bytes / 8;
    written = due ? 0 : written + bytes;
    due |= !file_size_allowed(sizeof written) || pwrite(descriptor, &written, sizeof written, 0) < 0;
    lock_close(descriptor);
    if (due)
        unpacked_trim(root, max_bytes - max_bytes / 8, 0);
}
