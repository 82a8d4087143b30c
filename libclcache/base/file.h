/* Files and folders. Nothing here blocks on a FIFO, raises SIGXFSZ or leaks a descriptor across exec. */
#ifndef BASE_FILE_H
#define BASE_FILE_H

#include "base/buffer.h"
#include "base/reason.h"

#include <stdint.h>
#include <sys/stat.h>

/* Functions that return int give 0 or an errno value, or this for a FIFO, a socket or a device. */
enum { FILE_NOT_REGULAR = -1 };

const char *file_strerror(int error);

/* Appends a regular file's content; EFBIG past `limit` bytes. */
int file_read(const char *path, size_t limit, buffer *content);

/* Appends what a descriptor gives until its end; EFBIG past `limit` bytes. */
int file_read_from(int descriptor, size_t limit, buffer *content);

/* Whether `ulimit -f` lets a file grow to this size. */
bool file_size_allowed(uint64_t size);

int file_write_to(int descriptor, span content);

/* One write at the end of a file, so that the lines of many processes do not mix. For logs: a line that
 * cannot be written is lost. */
void file_append(const char *path, span line);
void file_append_to(int descriptor, span line);

/* Makes a file that does not exist yet, with `mode` less the umask. */
int file_create(const char *path, span content, mode_t mode);

/* Writes beside `path` and renames, so that readers see the old file or the new one. Does not sync. */
int file_replace(const char *path, span content, mode_t mode);

/* For a path that a user chose: as file_replace(), but writes through a link, a pipe or a device. */
int file_output(const char *path, span content);

/* Gives a file this content unless it has it, making the folders above it. All is for the owner alone. */
int file_ensure(const char *path, span content);

bool file_same(const struct stat *a, const struct stat *b);

/* Whether the path still names the open file. */
bool file_is_at(int descriptor, const char *path);

/* Makes a readable file's locks last until this process and its forks end or exec, even if it is closed. */
bool file_keep_open(int descriptor);

/* A path is its folder, which is empty or ends with a slash, and then its name. */
span path_folder(const char *path);
const char *path_name(const char *path);

/* Appends a path that still holds after a change of the working directory. An empty one stays empty. */
void path_add_absolute(buffer *out, const char *path);

/* Makes a folder and its missing parents, for the owner alone. */
int folder_make(const char *path);

/* Removes a folder and all in it, without following links. */
void folder_remove(const char *path);

/* The bytes on disk of a folder and all in it, without following links. */
uint64_t folder_size(const char *path);

/* Whether other machines may write the folder's file system. */
bool folder_is_on_network(const char *path);

/* Calls `visit` with the path and the name of each item of a folder, in the order of strcmp. */
int folder_each(const char *path, void (*visit)(void *user, const char *path, const char *name), void *user);

#endif
