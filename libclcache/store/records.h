/* How items lie in a database, as docs/format.md describes. Caches and bundles are alike in this. */
#ifndef STORE_RECORDS_H
#define STORE_RECORDS_H

#include "base/list.h"
#include "store/database.h"
#include "store/store.h"

enum { STORE_FORMAT = 1 };

/* All about an item but its value. */
typedef struct {
    digest key;
    digest checksum;
    digest front_checksum; /* from its seal; zeros without one */
    uint64_t size;
    uint64_t time; /* of its last use, in nanoseconds since the epoch */
    uint32_t slot; /* where the usage file notes later uses */
    store_keep keep;
} item_head;

typedef LIST(item_head) item_head_list;

item_head records_describe(digest key, span value, store_keep keep, uint64_t time);

int records_write_format(database *db);

/* Each reading starts with this. */
int records_check_format(btree *from);

int records_find(btree *from, digest key, item_head *head);

/* Appends the value, or nothing unless it is sound. */
int records_read(btree *from, const item_head *head, buffer *value);

/* The same for the front of a sealed value, and for the whole of any other. */
int records_read_front(btree *from, const item_head *head, buffer *value);

/* Visits the heads from a key on, as btree_each() does. A damaged head has nothing but a key. */
int records_each(const btree *from, digest first, int (*visit)(void *user, const item_head *head, bool sound),
                 void *user, int *damage);

/* Adds an item whose key is not there. */
int records_add(database *db, item_head head, span value);

/* Removes an item that this write did not add. Refuses a damaged one, which may name pages of others. */
int records_remove(database *db, const item_head *head);

/* ---- For records that the tree does not lead to ---- */

/* 0, FAULT_NEWER, or FAULT_FOREIGN for what is not a sound format record. */
int records_parse_format(span name, span record);
bool records_parse_head(span name, span record, item_head *head);
bool records_parse_chunk_name(span name, digest *key, uint32_t *index);

/* Tells where a piece of a value lies. records_find_chunk() asks the tree, and ignores `user`. */
typedef struct {
    int (*find)(btree *from, const void *user, digest key, uint32_t index, btree_value *chunk);
    const void *user;
} chunk_finder;

int records_find_chunk(btree *from, const void *user, digest key, uint32_t index, btree_value *chunk);
int records_read_with(btree *from, const item_head *head, chunk_finder finder, buffer *value);

#endif
