/* For a lookup that missed, finds the stored entry whose properties differ least. */
#ifndef CLCC_STORAGE_NEAREST_H
#define CLCC_STORAGE_NEAREST_H

#include "base/list.h"
#include "base/table.h"
#include "cli/command.h"

/* All zeros but for `searches` is empty. The entries are read at the first search. */
typedef struct {
    size_t searches; /* how many there may be in all; the fewer, the more entries each compares */

    bool is_loaded;
    size_t searches_done;
    LIST(struct candidate) candidates;
    LIST(struct member) members;
    table groups; /* each one's name, to the 1-based number of its last member */
} nearest_index;

/* `properties` are a recipe's and then a device's, as an entry would store them. Gives {"key", "file",
 * "differences"}, where each difference is {"label", "now", "then"} with null for a side that lacks the
 * property. NULL when no entry has a source of the same name or the same content. */
json_t *nearest_find(nearest_index *self, span properties);
void nearest_free(nearest_index *self);

#endif
