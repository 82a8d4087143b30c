/* Every item that can still be read from a file, which may be damaged anywhere.
 *
 * Where the tree fails, all pages are searched for records. That finds the leaves below a lost header or
 * branch, and the earlier copies of a lost leaf that LMDB leaves among its free pages. */
#ifndef STORE_SALVAGE_H
#define STORE_SALVAGE_H

#include "store/records.h"

typedef struct {
    btree tree;
    buffer heads; /* of item_head: one for each key, in key order */
    buffer chunks;
    bool searched;
} salvage;

/* Lists the heads. `usage` tells which pinned values were replaced, and so must not come back. Needs
 * salvage_close() even when it fails. Nobody may write the file in between. */
int salvage_open(salvage *self, int descriptor, span usage);
void salvage_close(salvage *self);

/* Appends a value; FAULT_ITEM when it is lost. */
int salvage_read(salvage *self, const item_head *head, buffer *value);

#endif
