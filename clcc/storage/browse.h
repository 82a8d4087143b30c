/* Going through the entries of a cache or of bundles, and the programs of recordings, for the commands that
 * show them. */
#ifndef CLCC_STORAGE_BROWSE_H
#define CLCC_STORAGE_BROWSE_H

#include "cache/cache.h"
#include "cache/named.h"
#include "cli/command.h"

typedef struct {
    digest key;
    entry entry;
    size_t size;
    const char *origin;         /* the path of the cache, the bundle or the recording */
    const named_program *named; /* NULL unless it has a name */
    /* A program from a recording has no device and no binary, and its key is its recipe's digest. */
    bool is_recorded;
} stored_entry;

typedef void entry_visitor(void *user, const stored_entry *each);

/* Visits the bundles and recordings in a list of paths that ends with NULL. If the list is empty or NULL,
 * visits the cache and $CLCACHE_BUNDLES. Prints any error, and returns an exit status. */
int browse(char **bundles, entry_visitor *visit, void *user);

/* Returns the name of the entry's state, or "recorded" for a program from a recording. */
const char *stored_state(const stored_entry *each);

/* Returns the state, followed by what the driver may still have to compile. */
reason stored_detail(const stored_entry *each);

/* Appends the names of the entry's kernels, as far as they are known. */
void stored_kernels(const stored_entry *each, span_list *names);

/* Returns the JSON fields that `clcc list` and `clcc show` have in common. */
json_t *entry_json(const stored_entry *each);

#endif
