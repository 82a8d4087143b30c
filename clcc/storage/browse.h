/* Goes through the entries of a cache or of bundle files. */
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
} stored_entry;

typedef void entry_visitor(void *user, const stored_entry *each);

/* Visits the bundles named, a list ended by NULL, or without any the cache and $CLCACHE_BUNDLES. Returns an
 * exit status, having said what is wrong. */
int browse(char **bundles, entry_visitor *visit, void *user);

/* What `list` and `show` both say of an entry. */
json_t *entry_json(const stored_entry *each);

#endif
