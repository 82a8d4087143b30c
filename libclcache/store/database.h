/* One transaction on one file. Reads go through btree.h, and writes through LMDB, without its own locking.
 *
 * The file is opened for each transaction, which costs some microseconds. In return nothing is left to go
 * stale after a fork or a rename, to pin a removed file, or to use up the host's address space. */
#ifndef STORE_DATABASE_H
#define STORE_DATABASE_H

#include "store/view.h"

#include <lmdb.h>

/* The extended attribute in which a commit notes the sum of its free pages. */
#define DATABASE_NOTE "user.clcache.free"

/* A regular file, opened with lock_open(). LMDB itself can only open a path. */
typedef struct {
    const char *path;
    int descriptor;
} database_file;

typedef int database_reading(btree *snapshot, void *user);

/* Runs the work on the latest snapshot. Never waits. `immutable` takes no lock. */
int database_read(btree_file file, bool immutable, database_reading *work, void *user);

/* Waits for the right to write, in order of arrival, until the deadline on clock_now(). It lasts until
 * lock_close(). */
int database_lock(database_file file, uint64_t deadline);

/* At about 131,000 changed pages LMDB starts to write them before the commit, and to read them back from its
 * map. A write with more puts and deletions than this may come near that, and so must map the real file. */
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

/* May run more than once for one call. */
typedef int database_work(database *db, void *user);

typedef struct {
    bool draft;        /* is not synced */
    uint64_t deadline; /* for readers of earlier snapshots to end, on clock_now() */
    uint64_t adds;     /* about how many bytes; too low a guess only costs time */
} write_plan;

/* Commits unless the work fails. An empty file becomes a database. */
int database_write(database_file file, write_plan plan, database_work *work, void *user);

/* The last two give MDB_NOTFOUND when there is no such record. */
int database_put(database *db, span name, span value);
int database_delete(database *db, span name);

/* Finds the first name that is not below `from`. It holds until the next change. */
int database_next_name(database *db, span from, span *name);

/* The bytes of the pages in use, with the changes so far. */
uint64_t database_size(const database *db);

#endif
