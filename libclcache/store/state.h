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
    uint64_t max_size;
    bool bundle;
    bool read_only;
    atomic_bool newer;   /* the last look found a newer format */
    atomic_bool stalled; /* the last write timed out */
};

/* folder_check(), after whether this store has a folder and may write. */
int store_check_folder(store *self, folder_use use, struct stat *folder);

/* Runs the work on a snapshot whose format was checked. */
int store_read(store *self, database_work *work, void *user);

/* Appends an item's value. Is not a use. */
int store_peek(store *self, digest key, item_head *head, buffer *value);

typedef struct {
    bool (*wanted)(void *user, const item_head *head);                  /* NULL: all */
    int (*visit)(void *user, const item_head *head, const span *value); /* no value: damaged */
    void *user;
} store_walker;

/* Visits items in key order, outside any transaction, until a visit gives other than 0. Goes on past damage
 * to the file, and reports it at the end. */
int store_walk(store *self, const store_walker *walker);

#endif
