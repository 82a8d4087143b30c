/* The part of a database that one write needs, checked before LMDB sees it.
 *
 * Each page that passes is put at its own offset in a sparse copy, which is what LMDB maps. So LMDB meets no
 * damage, and no truncation or overwriting of the real file can reach its map. The work is in proportion to
 * the write and to the list of free pages, and not to the database. */
#ifndef STORE_VIEW_H
#define STORE_VIEW_H

#include "store/btree.h"

typedef struct {
    const btree *tree;
    int copy;               /* a descriptor, or -1 to check only */
    unsigned char *claimed; /* a bit for each page that is known to be free or to be in use */
    uint64_t claims;
    uint64_t free_sum; /* of the numbers of the free pages */
    struct view_page *root;
} view;

/* Takes in the headers and the list of free pages. Needs view_close() even when it fails. */
int view_open(view *self, const btree *source, int copy);
void view_close(view *self);

/* Takes in what LMDB reads to put a record of this name. */
int view_reach(view *self, span name);

/* The same to find the next record, for which LMDB may read the next page. */
int view_reach_next(view *self, span name);

/* The same to delete it, for which LMDB may read a page on either side.
 * After a deletion that rearranges branches, LMDB can search its way to a page that was not taken in. It then
 * fails with MDB_CORRUPTED, and the write can be done again after view_reach_all(). */
int view_reach_around(view *self, span name);
int view_reach_all(view *self);

/* Checks every page, and that each is used once. */
int view_audit(const btree *source);

#endif
