/* Goes through the entries of a cache or of bundles, and the programs of recordings. */
#ifndef CLCC_STORAGE_BROWSE_H
#define CLCC_STORAGE_BROWSE_H

#include "cache/cache.h"
#include "cache/named.h"
#include "cli/command.h"

typedef struct {
    digest key;
    entry entry;
    size_t size;
    const char *origin;
    const named_program *named; /* NULL unless it has a name */
    bool is_recorded; /* a program of a recording: it has no device and no binary, and its key is its recipe's
                         digest */
} stored_entry;

typedef void entry_visitor(void *user, const stored_entry *each);

/* Visits the bundles and recordings named, a list ended by NULL, or without any the cache and
 * $CLCACHE_BUNDLES. Returns an exit status, having said what is wrong. */
int browse(char **bundles, entry_visitor *visit, void *user);

/* The state of an entry, or "recorded". */
const char *stored_state(const stored_entry *each);

/* That word, and then what may still be compiled. */
reason stored_detail(const stored_entry *each);

/* Appends the name of each of its kernels that is known, as a span. */
void stored_kernels(const stored_entry *each, span_list *names);

/* What `list` and `show` both say of an entry. */
json_t *entry_json(const stored_entry *each);

#endif
