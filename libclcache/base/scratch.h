/* Private temporary folders that do not outlive a crash for long. A process holds a folder by locking a file
 * in it, and the kernel releases that lock when the process ends. A folder that nobody holds is abandoned,
 * and the next process that makes a folder removes it. */
#ifndef BASE_SCRATCH_H
#define BASE_SCRATCH_H

#include "base/buffer.h"
#include "base/reason.h"

#include <stdint.h>

/* A zeroed one stands for no folder, and may be removed or released. */
typedef struct {
    buffer path; /* absolute */
    int lock;    /* a descriptor, which a forked child shares */
} scratch_folder;

/* What the folder's place must offer. With all fields zero, any writable place will do. */
typedef struct {
    const char *preferred; /* an existing parent to try first */
    const char *forbidden; /* characters that the path must not have */
    uint64_t room;         /* the free bytes required; 256 KiB are required in any case */
    bool executable;       /* code will be loaded from it */
    bool inherited;        /* programs that this process starts hold it too */
} scratch_needs;

/* Makes a folder that only its owner can enter, in the first of these that meets the needs: the preferred
 * parent, $TMPDIR, /tmp, /var/tmp, /dev/shm and $XDG_RUNTIME_DIR. */
bool scratch_make(scratch_folder *self, scratch_needs needs, reason *why);

/* Returns 0 if an existing folder is writable and meets the needs, and otherwise an errno value. */
int scratch_check_place(const char *folder, scratch_needs needs);

/* Removes the folder, whoever else holds it. */
void scratch_remove(scratch_folder *self);

/* Lets go of the folder, and removes it unless another process still holds it. */
void scratch_release(scratch_folder *self);

/* If `path` is a temporary folder or lies in one, holds that folder until this process and its forks end or
 * exec. The hold needs no descriptor, so it survives a daemon's closing of all its descriptors. Returns false
 * when there is no such folder. */
bool scratch_hold(const char *path);

/* Removes this user's abandoned folders from the usual parents and from `preferred`, which may be NULL. */
void scratch_sweep(const char *preferred);

/* The bytes on disk of this user's folders in the same places, whether held or not. */
uint64_t scratch_measure(const char *preferred);

#endif
