/* What the files of the store share about an open one. */
#ifndef STORE_STATE_H
#define STORE_STATE_H

#include "store/folder.h"
#include "store/records.h"

#include <stdatomic.h>

struct store {
    buffer path; /* absolute, since the host may change its working directory */
    buffer data;
    buffer draft;
    buffer usage;
    span memory; /* a bundle that is no file; else its data is NULL */
    uint64_t max_size;
    bool bundle;
    bool read_only;
    _Atomic dev_t local_device; /* was found not to be a network file system; 0 at first */
    atomic_bool newer;          /* the last look found a newer format */
    atomic_bool stalled;        /* the last write timed out */
};

/* folder_check(), and whether this store has a folder and may write there. */
int store_check_folder(store *self, folder_use use, struct stat *folder);

/* Opens the file that the items are in. Its descriptor is for lock_close(), even when this fails. */
int store_open_data(store *self, btree_file *file);

/* Runs the work on a snapshot whose format was checked. */
int store_read(store *self, database_reading *work, void *user);

/* Appends an item's value. Is not a use. */
int store_peek(store *self, digest key, item_head *head, buffer *value);

#endif
