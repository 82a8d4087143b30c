/* Whether a cache's folder or a bundle can be trusted, and how files are made in the folder. */
#ifndef STORE_FOLDER_H
#define STORE_FOLDER_H

#include <stdbool.h>
#include <sys/stat.h>

typedef enum { FOLDER_READ, FOLDER_WRITE, FOLDER_MAKE } folder_use;

/* FAULT_ABSENT when it is missing and not to be made. */
int folder_check(const char *path, folder_use use, struct stat *folder);

/* Opens a regular file of a checked folder with lock_open(). With O_CREAT, a new file gets the folder's group
 * and its permissions, whatever the umask. */
int folder_open_file(const struct stat *folder, const char *path, int flags, int *descriptor,
                     struct stat *file);

/* Opens a bundle with lock_open(), and refuses one that a stranger could have written. */
int folder_open_bundle(const char *path, int *descriptor);

#endif
