/* Reading every item that is left in a file, which may be damaged anywhere.
 *
 * When the tree is damaged, all pages are searched for records. That finds the leaves below a lost header or
 * branch, and the older copies of a lost leaf that LMDB leaves among its free pages. */
#ifndef STORE_SALVAGE_H
#define STORE_SALVAGE_H

#include "base/list.h"
#include "store/records.h"

typedef LIST(struct found_chunk) found_chunk_list;

typedef struct {
    btree tree;
    item_head_list heads;    /* one for each key, in key order */
    found_chunk_list chunks; /* all that the search found, including older versions */
    bool searched;           /* The pages have been searched, which is done at most once. */
} salvage;

/* Fills in `heads`. `usage` is the content of the usage file, which tells which pinned values were replaced
 * and must not be restored. Nobody may write the file until salvage_close(), which must be called even after
 * a failure. */
int salvage_open(salvage *self, int descriptor, span usage);
void salvage_close(salvage *self);

/* Appends an item's value, or returns FAULT_ITEM if it is lost. */
int salvage_read(salvage *self, const item_head *head, buffer *value);

#endif
