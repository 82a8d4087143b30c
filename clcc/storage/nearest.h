/* Explaining a miss, by finding the stored entry whose properties differ least from those that were looked
 * up. */
#ifndef CLCC_STORAGE_NEAREST_H
#define CLCC_STORAGE_NEAREST_H

#include "base/list.h"
#include "base/table.h"
#include "cli/command.h"

/* Start with `searches` set and the other fields zeroed. The entries are read at the first search. */
typedef struct {
    size_t searches; /* The most searches that will be made, at least 1. With fewer, each compares more
                        entries. */

    bool is_loaded;
    size_t searches_done;
    LIST(struct candidate) candidates;
    LIST(struct member) members;
    table groups; /* maps a group's name to the 1-based index of its last member */
} nearest_index;

/* `properties` are a recipe's followed by a device's, as an entry would store them. Returns {"key", "file",
 * "differences"}, where each difference is {"label", "now", "then"}, with null for a side that lacks the
 * property. Returns NULL when no entry has a source with the same name or the same content. */
json_t *nearest_find(nearest_index *self, span properties);
/* A hash of build options that is the same for the same options in any order. */
uint64_t options_unordered_hash(span options);

void nearest_free(nearest_index *self);

#endif
