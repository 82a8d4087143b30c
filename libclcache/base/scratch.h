/* Private temporary folders. Each is held by a lock, which the kernel drops when its last holder ends. A
 * folder that nobody holds was abandoned, and the next process that makes one removes it. */
#ifndef BASE_SCRATCH_H
#define BASE_SCRATCH_H

#include "base/buffer.h"
#include "base/reason.h"

#include <stdint.h>

/* All zeros is no folder. */
typedef struct {
    buffer path; /* absolute */
    int lock;    /* a descriptor, which a forked child shares */
} scratch_folder;

/* All zeros asks for any place. */
typedef struct {
    const char *preferred; /* an existing parent to try first */
    const char *forbidden; /* characters that the path must not have */
    uint64_t room;         /* free bytes; some are always required */
    bool executable;       /* code will be loaded from it */
    bool inherited;        /* programs that this process starts hold it too */
} scratch_needs;

/* Makes a folder that only its owner can enter, in the first of these that meets the needs: the preferred
 * parent, $TMPDIR, /tmp, /var/tmp, /dev/shm and $XDG_RUNTIME_DIR. */
bool scratch_make(scratch_folder *self, scratch_needs needs, reason *why);

/* Whether an existing folder can be written and meets the needs. Gives 0 or an errno value. */
int scratch_check_place(const char *folder, scratch_needs needs);

/* Removes the folder, whoever else holds it. */
void scratch_remove(scratch_folder *self);

/* Lets go of the folder, and removes it unless another process still holds it. */
void scratch_release(scratch_folder *self);

/* Holds the temporary folder that is `path`, or is above it, until this process and its forks end or exec.
 * Keeps no descriptor, so a daemon may close them all. False when there is no such folder. */
bool scratch_hold(const char *path);

/* Removes this user's abandoned folders from the usual parents and from `preferred`, which may be NULL. */
void scratch_sweep(const char *preferred);

/* The bytes on disk of this user's folders in the same places, whether held or not. */
uint64_t scratch_measure(const char *preferred);

#endif
