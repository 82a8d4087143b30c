/* Files, folders and paths, for code that runs inside someone else's application. No descriptor is inherited
 * by a program that the application starts. A function that takes a path never raises SIGXFSZ, and only
 * file_output() waits for a FIFO. */
#ifndef BASE_FILE_H
#define BASE_FILE_H

#include "base/buffer.h"
#include "base/reason.h"

#include <stdint.h>
#include <sys/stat.h>

/* The functions that return int give 0, an errno value, or this code, which means that the path names a FIFO,
 * a socket or a device. file_strerror() describes all of them. */
enum { FILE_NOT_REGULAR = -1 };

const char *file_strerror(int error);

/* Appends the content of a regular file. Returns EFBIG if it has more than `limit` bytes. */
int file_read(const char *path, size_t limit, buffer *content);

/* Appends all that can be read from a descriptor. Returns EFBIG if that is more than `limit` bytes. */
int file_read_from(int descriptor, size_t limit, buffer *content);

/* Whether `ulimit -f` lets a file grow to this size. */
bool file_size_allowed(uint64_t size);

/* Writes all of the content, in several calls if necessary. */
int file_write_to(int descriptor, span content);

/* These append a line to a log with a single write, so that the lines of concurrent processes do not mix. A
 * line that cannot be written is dropped. */
void file_append(const char *path, span line);
void file_append_to(int descriptor, span line);

/* Makes a file that does not exist yet, with `mode` less the umask. */
int file_create(const char *path, span content, mode_t mode);

/* Writes a temporary file and renames it to `path`, so that readers see either the old file or the whole new
 * one. Does not sync. */
int file_replace(const char *path, span content, mode_t mode);

/* Writes to a path that the user chose. It replaces a regular file as file_replace() does, but writes through
 * a symbolic link, a FIFO or a device. */
int file_output(const char *path, span content);

/* Writes the file, and makes the folders above it, unless it already has this content. Only the owner has
 * access to what is made. */
int file_ensure(const char *path, span content);

/* Returns 0 for a regular file, and otherwise EISDIR or FILE_NOT_REGULAR. */
int file_check_regular(const struct stat *status);

bool file_same(const struct stat *a, const struct stat *b);

/* Whether the path still names the open file. */
bool file_is_at(int descriptor, const char *path);

/* Keeps a readable file open, and so keeps its locks, until this process and its forks end or exec. That
 * holds even if the descriptor is closed. */
bool file_keep_open(int descriptor);

/* These split a path after its last slash. The folder is empty if there is no slash. */
span path_folder(const char *path);
const char *path_name(const char *path);

/* Appends the absolute form of a path, which stays valid when the working directory changes. An empty path
 * stays empty. */
void path_add_absolute(buffer *out, const char *path);

/* Appends a unique path for a temporary file that is to be renamed to `path`. */
void path_add_temporary(buffer *out, const char *path);

/* Makes a folder and its missing parents. Only the owner has access to them. */
int folder_make(const char *path);

/* Makes the folders above a path in the same way. */
int folder_make_parents(const char *path);

/* Removes a folder and all in it, without following links. */
void folder_remove(const char *path);

/* The bytes on disk of a folder and all in it, without following links. */
uint64_t folder_size(const char *path);

/* Whether the folder is on a file system that other machines may write to. */
bool folder_is_on_network(const char *path);

/* Calls `visit` with the path and the name of each item of a folder, in the order of strcmp. */
int folder_each(const char *path, void (*visit)(void *user, const char *path, const char *name), void *user);

#endif
