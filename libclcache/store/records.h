/* How items are stored as records of a database, which is the same in caches and in bundles. docs/format.md
 * has the layout.
 *
 * An item's head is the record with its metadata. Its value is split into chunks of at most one page, each of
 * which is a record. Its slot is the number of its place in the usage file (see usage.h). */
#ifndef STORE_RECORDS_H
#define STORE_RECORDS_H

#include "base/list.h"
#include "store/database.h"
#include "store/store.h"

enum { STORE_FORMAT = 1 };

/* An item's metadata. */
typedef struct {
    digest key;
    digest checksum;
    digest front_checksum; /* from the value's front header; zeros if it has none */
    uint64_t size;
    uint64_t time; /* of its last use, in nanoseconds since the epoch */
    uint32_t slot; /* where the usage file records later uses */
    store_keep keep;
} item_head;

typedef LIST(item_head) item_head_list;

/* Makes the head for a value. Its slot is chosen when it is added. */
item_head records_describe(digest key, span value, store_keep keep, uint64_t time);

int records_write_format(database *db);

/* Every read starts with this. It returns what records_parse_format() does, or an error from the tree. */
int records_check_format(btree *from);

/* Returns FAULT_ABSENT when there is no such item, and FAULT_ITEM when its head is damaged. */
int records_find(btree *from, digest key, item_head *head);

/* Appends the value. If it is damaged, appends nothing and returns an error. */
int records_read(btree *from, const item_head *head, buffer *value);

/* Like records_read(), but appends only the front of a value that has a front header (see store.h). */
int records_read_front(btree *from, const item_head *head, buffer *value);

/* Visits the heads from the key `first` on, as btree_each() does. Of a head that is not sound, only the key
 * is set. */
int records_each(const btree *from, digest first, int (*visit)(void *user, const item_head *head, bool sound),
                 void *user, int *damage);

/* Adds an item whose key is not there. */
int records_add(database *db, item_head head, span value);

/* Removes an item that was there before this transaction. Refuses a damaged one, whose records may point at
 * other items' pages. */
int records_remove(database *db, const item_head *head);

/* ---- For salvage.c, which finds records without the tree ---- */

/* Returns 0, FAULT_NEWER for another format, or FAULT_FOREIGN if this is not a sound format record. */
int records_parse_format(span name, span record);
bool records_parse_head(span name, span record, item_head *head);
bool records_parse_chunk_name(span name, digest *key, uint32_t *index);

/* A way to find where a chunk lies in the file. records_find_chunk() looks in the tree, and ignores
 * `user`. */
typedef struct {
    int (*find)(btree *from, const void *user, digest key, uint32_t index, btree_value *chunk);
    const void *user;
} chunk_finder;

int records_find_chunk(btree *from, const void *user, digest key, uint32_t index, btree_value *chunk);
int records_read_with(btree *from, const item_head *head, chunk_finder finder, buffer *value);

#endif
