/* Deciding whether a cache's folder or a bundle can be trusted, and making files in the folder. Entries are
 * executable code, so they are trusted only if no unrelated user could have written them. docs/cache.md has
 * the rules. */
#ifndef STORE_FOLDER_H
#define STORE_FOLDER_H

#include <stdbool.h>
#include <sys/stat.h>

/* What the caller is about to do. FOLDER_MAKE is writing that also makes the folder if it is missing. */
typedef enum { FOLDER_READ, FOLDER_WRITE, FOLDER_MAKE } folder_use;

/* Checks that the folder can be trusted, and gives its status. Returns FAULT_ABSENT when it is missing and is
 * not to be made. */
int folder_check(const char *path, folder_use use, struct stat *folder);

/* Opens a regular file of a checked folder with lock_open(). With O_CREAT, a new file gets the folder's group
 * and its permissions, whatever the umask. */
int folder_open_file(const struct stat *folder, const char *path, int flags, int *descriptor,
                     struct stat *file);

/* Opens a bundle with lock_open(), and checks that it can be trusted. The caller passes the descriptor to
 * lock_close() even after a failure. */
int folder_open_bundle(const char *path, int *descriptor);

#endif
