/* Completes a cache's partial entries. It compiles from the intermediate code that they hold, and needs no
 * source. */
#ifndef CLCC_COMPILE_COMPLETER_H
#define CLCC_COMPILE_COMPLETER_H

#include "cache/cache.h"
#include "compile/workers.h"

typedef struct {
    worker_options workers;
    bool (*is_chosen)(void *user, const entry *each); /* NULL chooses all */
    void *user;
    bool may_skip; /* an unwritable cache is not an error; its entries count as not tried */
    bool quiet;    /* print no line for an entry that was completed */

    /* Counts of entries, set by completer_run(). */
    size_t completed;
    size_t failed;
    size_t not_tried; /* partial, but their device is absent or the cache is unwritable */
} completer;

/* Prints a message for each entry that fails, and counts it. The exit status that it returns reflects only a
 * fault of the cache or an interruption. */
int completer_run(completer *self, clcache *cache);

#endif
