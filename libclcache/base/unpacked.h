/* A root folder whose subfolders, each named by 32 hex digits, hold files that were unpacked for a driver.
 * The driver may open them at any later time, so a process holds those that it uses, and only others are
 * removed. Threads may call all of these. */
#ifndef BASE_UNPACKED_H
#define BASE_UNPACKED_H

#include <stdbool.h>
#include <stdint.h>

/* Keeps ROOT/DIGITS from removal until this process and its forks end or exec, and notes its use. Call it
 * before looking at the folder, which need not exist. Makes the root if need be, and costs one descriptor for
 * each root. False when no lock can be had, as in a read-only place. */
bool unpacked_hold(const char *folder);

/* Removes the least recently used subfolders that nobody holds, until the rest fit or all are held. Also
 * removes those last used before `used_since`, in seconds since the epoch. Returns the bytes that are left.
 */
uint64_t unpacked_trim(const char *root, uint64_t max_bytes, int64_t used_since);

/* To call after writing `bytes` under the root. Trims only once in a while, so that the cost of a call does
 * not grow with the number of subfolders. */
void unpacked_grew(const char *root, uint64_t bytes, uint64_t max_bytes);

/* The bytes on disk of the subfolders. */
uint64_t unpacked_measure(const char *root);

#endif
