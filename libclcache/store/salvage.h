/* Every item that can still be read from a file, which may be damaged anywhere.
 *
 * Where the tree fails, all pages are searched for records. That finds the leaves below a lost header or
 * branch, and the earlier copies of a lost leaf that LMDB leaves among its free pages. */
#ifndef STORE_SALVAGE_H
#define STORE_SALVAGE_H

#include "base/list.h"
#include "store/records.h"

typedef LIST(struct found_chunk) found_chunk_list;

typedef struct {
    btree tree;
    item_head_list heads; /* one for each key, in key order */
    found_chunk_list chunks;
    bool searched;
} salvage;

/* Lists the heads. `usage` tells which pinned values were replaced, and so must not come back. Needs
 * salvage_close() even when it fails. Nobody may write the file in between. */
int salvage_open(salvage *self, int descriptor, span usage);
void salvage_close(salvage *self);

/* Appends a value; FAULT_ITEM when it is lost. */
int salvage_read(salvage *self, const item_head *head, buffer *value);

#endif
