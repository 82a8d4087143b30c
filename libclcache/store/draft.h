/* A new database, filled in bounded memory under a name of its own and then renamed into place. The same
 * items in the same order give the same bytes. */
#ifndef STORE_DRAFT_H
#define STORE_DRAFT_H

#include "store/records.h"

/* Start with an empty file, and zeros for the rest. */
typedef struct {
    database_file file;
    uint64_t count;
    item_head_list heads; /* the items not written yet */
    buffer values;
} draft;

int draft_add(draft *self, const item_head *head, span value);

/* Writes what is left. */
int draft_flush(draft *self);

/* Syncs, if there is anything to lose, and renames. */
int draft_publish(draft *self, const char *path);

/* Frees the memory. The file and its descriptor are the caller's. */
void draft_free(draft *self);

#endif
