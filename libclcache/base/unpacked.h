/* Keeping the files that are unpacked for a driver under a size limit.
 *
 * The files lie in subfolders of a root folder, each named by 32 hex digits. The driver may open them at any
 * later time, so a process holds (locks) the subfolders that it uses. To trim the root is to remove
 * subfolders that nobody holds. All of these functions are thread-safe. */
#ifndef BASE_UNPACKED_H
#define BASE_UNPACKED_H

#include <stdbool.h>
#include <stdint.h>

/* Holds the subfolder until this process and its forks end or exec, and records that it was used now. Call it
 * before looking at the subfolder, which need not exist. It makes the root if necessary, and keeps one
 * descriptor open for each root. Returns false when locking fails, as on a read-only file system. */
bool unpacked_hold(const char *folder);

/* Removes the least recently used subfolders that nobody holds, until the rest fit in `max_bytes` or are all
 * held. Also removes those last used before `used_since`, which is in seconds since the epoch. Returns the
 * number of bytes that remain. */
uint64_t unpacked_trim(const char *root, uint64_t max_bytes, int64_t used_since);

/* Call this after writing `bytes` under the root. It trims only after each eighth of `max_bytes` has been
 * written, so that most calls do not have to list the subfolders. */
void unpacked_grew(const char *root, uint64_t bytes, uint64_t max_bytes);

/* The bytes on disk of the subfolders. */
uint64_t unpacked_measure(const char *root);

#endif
