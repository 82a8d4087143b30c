/* How items lie in a database, as docs/format.md describes. Caches and bundles are alike in this. */
#ifndef STORE_RECORDS_H
#define STORE_RECORDS_H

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

item_head records_describe(digest key, span value, store_keep keep, uint64_t time);

/* Each transaction starts with one of these two. */
int records_write_format(database *db);
int records_check_format(database *db);

int records_find(database *db, digest key, item_head *head);

/* Appends the value, or nothing unless it is sound. */
int records_read(database *db, const item_head *head, buffer *value);

/* The same for the front of a sealed value, and for the whole of any other. */
int records_read_front(database *db, const item_head *head, buffer *value);

/* Adds an item whose key is not there. */
int records_add(database *db, item_head head, span value);

/* Refuses a damaged item: LMDB would free whichever pages the damage names. */
int records_remove(database *db, const item_head *head);

/* Visits the heads from a key on, until `visit` gives other than 0. A damaged head has nothing but a key. */
int records_each(database *db, digest from, int (*visit)(void *user, const item_head *head, bool sound),
                 void *user);

#endif
