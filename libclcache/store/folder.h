/* Whether a cache's folder can be trusted and written, and how files are made in it. */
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

#endif
