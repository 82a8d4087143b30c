/* Checking the pages that a write needs before LMDB sees them, because LMDB crashes on damaged ones.
 *
 * A view is the set of pages that have been loaded for one transaction. To load a page is to read it, check
 * it, and write it at its own offset into a sparse copy of the file. LMDB maps that copy, so it never meets
 * damage, and truncating or overwriting the real file cannot affect its map. The cost grows with the size of
 * the write and of the list of free pages, but not with the size of the database. */
#ifndef STORE_VIEW_H
#define STORE_VIEW_H

#include "store/btree.h"

typedef struct {
    const btree *tree;
    int copy;             /* the copy's descriptor, or -1 to only check the pages */
    unsigned char *marks; /* a bit for each page that is known to be either free or in use */
    uint64_t marked;      /* the number of those pages */
    uint64_t free_sum;    /* the sum of the numbers of the free pages */
    struct view_page *root;
} view;

/* Loads the headers, the list of free pages and the root. view_close() must be called even after a
 * failure. */
int view_open(view *self, const btree *source, int copy);
void view_close(view *self);

/* Loads the pages that LMDB reads to put a record of this name. */
int view_reach(view *self, span name);

/* Loads the pages that LMDB reads to find the next record, which include the next leaf. */
int view_reach_next(view *self, span name);

/* Loads the pages that LMDB reads to delete the record, which include the neighbours on both sides. After a
 * deletion that rearranges branches, LMDB may still arrive at a page that was not loaded. It then fails with
 * MDB_CORRUPTED, and the write must be retried after view_reach_all(). */
int view_reach_around(view *self, span name);

/* Loads every branch and leaf. */
int view_reach_all(view *self);

/* Checks every page of a snapshot, and that each has exactly one use. */
int view_audit(const btree *source);

#endif
