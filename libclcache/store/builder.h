/* Building a new database in a temporary file, which is then renamed into place. Items are written in
 * batches, so that memory use is bounded. The same items in the same order give the same bytes. */
#ifndef STORE_BUILDER_H
#define STORE_BUILDER_H

#include "store/records.h"

/* Start with `file` open on an empty file, and the other fields zeroed. */
typedef struct {
    database_file file;
    uint64_t count;       /* of all the items that were added */
    item_head_list heads; /* the items not written yet */
    buffer values;
} db_builder;

int builder_add(db_builder *self, const item_head *head, span value);

/* Writes the items that are still in memory. */
int builder_flush(db_builder *self);

/* Renames the file to `path`, after syncing it if it has any items. Call builder_flush() first. */
int builder_publish(db_builder *self, const char *path);

/* Frees the memory. The file and its descriptor are the caller's. */
void builder_free(db_builder *self);

#endif
