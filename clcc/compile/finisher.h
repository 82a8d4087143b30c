/* Makes a cache's partial entries complete, from what they hold and without their sources. */
#ifndef CLCC_COMPILE_FINISHER_H
#define CLCC_COMPILE_FINISHER_H

#include "cache/cache.h"
#include "compile/workers.h"

typedef struct {
    worker_options workers;
    bool (*is_chosen)(void *user, const entry *each); /* NULL chooses all */
    void *user;
    bool may_skip; /* a cache that cannot be written is no error, and its entries are not tried */
    bool quiet;    /* about the entries that it finishes */

    /* Counts of entries, set by finisher_run(). */
    size_t finished;
    size_t failed;
    size_t not_tried; /* partial, and their device is not present */
} finisher;

/* Says what fails. Returns an exit status for the cache and for an interruption; see the counts for the rest.
 */
int finisher_run(finisher *self, clcache *cache);

#endif
