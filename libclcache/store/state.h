/* The inside of an open store, which only the files of this folder use. */
#ifndef STORE_STATE_H
#define STORE_STATE_H

#include "store/folder.h"
#include "store/records.h"

#include <stdatomic.h>

struct store {
    buffer path;        /* absolute, since the application may change its working directory */
    buffer data;        /* the path of the database */
    buffer replacement; /* the path under which a new database is written before it replaces that one */
    buffer usage;       /* the path of the usage file */
    span memory;        /* the bytes of a bundle in memory; otherwise its data is NULL */
    uint64_t max_size;
    bool bundle;
    bool read_only;
    _Atomic dev_t local_device; /* a device that is known to hold a local file system, or 0 */
    atomic_bool newer;   /* The last read found a newer format, so not even the usage file is touched. */
    atomic_bool stalled; /* The last write timed out. */
};

/* Calls folder_check(). For a write, also checks that the store is not read-only or on a network file
 * system. */
int store_check_folder(store *self, folder_use use, struct stat *folder);

/* Opens the database for reading. The caller passes the descriptor to lock_close() even after a failure. */
int store_open_data(store *self, btree_file *file);

/* Checks the format of the latest snapshot, and then runs the work on it unless that is NULL. */
int store_read(store *self, database_reading *work, void *user);

/* The same on the descriptor through which the caller holds the write lock. */
int store_read_as_writer(store *self, int descriptor, database_reading *work, void *user);

#endif
