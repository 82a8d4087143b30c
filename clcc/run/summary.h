/* The journal of one `clcc run`: its folder, and what the application's processes wrote there. */
#ifndef CLCC_RUN_SUMMARY_H
#define CLCC_RUN_SUMMARY_H

#include "base/list.h"
#include "base/scratch.h"
#include "cache/cache.h"

typedef struct {
    buffer recipe; /* empty when its file is missing or damaged */
    buffer launch_sizes;
} recorded_program;

typedef struct {
    scratch_folder folder;

    /* Set by summary_read(). The spans point into `events`. */
    buffer events;
    LIST(recorded_program) programs;
    bool was_loaded;
    bool saw_binaries;
    size_t hits;
    size_t misses;
    size_t bypasses;
    size_t reloaded;     /* binaries that the application kept for itself */
    size_t compiled;     /* at launches */
    size_t wanted;       /* launch sizes that ran size-independent code */
    size_t learnt;       /* those of them that got faster code */
    span first_bypass;   /* its reason */
    span first_unstored; /* its reason */
    uint64_t saved_nanoseconds;
} summary;

/* Makes the folder, in which a driver may also keep its code. */
bool summary_open(summary *self, clcache *cache, bool records, reason *why);

/* First stores the code that a process compiled at its launches, if it ended before it could do so itself. */
void summary_read(summary *self);

/* The folder stays for as long as a process of the application uses it. */
void summary_close(summary *self);

#endif
