/* One LMDB transaction on one file, without LMDB's own locking.
 *
 * The file is opened and mapped for each transaction, which costs some tens of microseconds. In return
 * nothing is left to go stale after a fork or a rename, to pin a removed file, or to use up the host's
 * address space. */
#ifndef STORE_DATABASE_H
#define STORE_DATABASE_H

#include <lmdb.h>
#include <stdbool.h>
#include <stdint.h>

/* A regular file, opened with lock_open(). LMDB itself can only open a path. */
typedef struct {
    const char *path;
    int descriptor;
} database_file;

typedef struct {
    MDB_env *env;
    MDB_txn *txn;
    MDB_dbi dbi;
    MDB_cursor *cursor;
    size_t page_size;
} database;

/* May run more than once for one call. */
typedef int database_work(database *db, void *user);

/* Never waits. `immutable` takes no lock. */
int database_read(database_file file, bool immutable, database_work *work, void *user);

/* Waits for the right to write, in order of arrival, until the deadline on clock_now(). It lasts until
 * lock_close(). */
int database_lock(database_file file, uint64_t deadline);

/* Commits unless the work fails. An empty file becomes a database. A draft is not synced. */
int database_write(database_file file, bool draft, uint64_t deadline, database_work *work, void *user);

/* The bytes of the pages in use. */
uint64_t database_size(const database *db);

/* Has LMDB walk all its pages and account for each. Starts a thread. */
int database_audit(database *db, void *unused);

#endif
