/* Reads the journal of one `clcc run`. The journal is a temporary folder in which the application's processes
 * log their hits, misses and launches; see cache/journal.h. */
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
    size_t reloaded;     /* programs that the application loaded from its own saved binaries */
    size_t compiled;     /* specializations that the driver compiled at a launch */
    size_t wanted;       /* launch sizes that ran size-independent code */
    size_t specialized;  /* those of them that got faster code */
    span first_bypass;   /* its reason */
    span first_unstored; /* its reason */
    uint64_t saved_nanoseconds;
} summary;

/* Makes the journal's folder, in which a driver may also keep its code. */
bool summary_open(summary *self, clcache *cache, bool records, reason *why);

/* Fills in the counts and the programs. Before that, it stores the code that a process compiled at its
 * launches, if the process ended before it could do so itself. */
void summary_read(summary *self);

/* Frees the summary. The folder is removed only when no process of the application uses it any more. */
void summary_close(summary *self);

#endif
