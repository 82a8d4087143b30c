/* Transactions on one LMDB file. Reads go through btree.h. Writes go through LMDB, with our own locks in
 * place of its lock file.
 *
 * The file is opened for each transaction, which costs some microseconds. In return, nothing stays open that
 * could become invalid after a fork or a rename, keep a removed file on disk, or use up the application's
 * address space. */
#ifndef STORE_DATABASE_H
#define STORE_DATABASE_H

#include "store/view.h"

#include <lmdb.h>

/* The extended attribute in which each commit records a checksum of the list of free pages. */
#define DATABASE_FREE_LIST_ATTRIBUTE "user.clcache.free"

/* A regular file that was opened with lock_open(). The path is needed because LMDB cannot take a
 * descriptor. */
typedef struct {
    const char *path;
    int descriptor;
} database_file;

typedef int database_reading(btree *snapshot, void *user);

/* Runs the work on the latest snapshot, which it locks against writers until lock_close(). Never waits. */
int database_read(btree_file file, database_reading *work, void *user);

/* The same without a lock, for a file that nobody else writes: a bundle, or a cache whose write lock the
 * caller holds. */
int database_read_unlocked(btree_file file, database_reading *work, void *user);

/* Takes the write lock, which lasts until lock_close(). Writers get it in order of arrival. Returns
 * FAULT_BUSY at the deadline, a time on clock_polling(), and FAULT_REPLACED if the path has come to name
 * another file. */
int database_lock(database_file file, uint64_t deadline);

/* Once a transaction has changed about 131,000 pages, LMDB writes some before the commit and reads them back
 * from its map. A transaction with more puts and deletions than this may get that far, so LMDB must map the
 * real file for it, and not the copy that view.h describes. */
enum { DATABASE_MAX_SAFE_CHANGES = 30000 };

/* A write in progress. */
typedef struct {
    btree before; /* the snapshot that it starts from, which shows none of its changes */
    view view;
    MDB_env *env;
    MDB_txn *txn;
    MDB_dbi dbi;
    size_t changes;
} database;

/* Makes the changes of a transaction. It is called again when the transaction has to be retried. */
typedef int database_work(database *db, void *user);

typedef struct {
    bool skip_sync;       /* The caller syncs the file itself, before anyone else reads it. */
    uint64_t deadline;    /* how long to wait for readers of older snapshots, as a time on clock_polling() */
    uint64_t added_bytes; /* an estimate; one that is too low only causes a retry */
} write_plan;

/* Runs the work in a transaction, and commits unless it fails. An empty file becomes a database. The caller
 * must hold the write lock, or be the file's only user. */
int database_write(database_file file, write_plan plan, database_work *work, void *user);

int database_put(database *db, span name, span value);

/* Returns MDB_NOTFOUND when there is no such record. */
int database_delete(database *db, span name);

/* Finds the first name that is not less than `from`, or returns MDB_NOTFOUND. The name is valid until the
 * next change. */
int database_next_name(database *db, span from, span *name);

/* The total size of the pages in use, including the changes so far. */
uint64_t database_size(const database *db);

#endif
