/* The locks, all on the data file itself, far from its bytes:
 *
 * - A reader locks the byte of its snapshot's number, and a writer waits until no older snapshot than the
 *   latest is locked, which is what MDB_NOLOCK asks for. So readers never wait, and new ones delay no writer.
 * - Writers take turns at one byte. Each waiting writer locks the byte of its time of arrival, and lets
 * earlier ones go first. */
#include "store/database.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/lock.h"
#include "base/memory.h"
#include "store/fault.h"
#include "store/store.h"

#include <errno.h>
#include <fcntl.h>
#include <setjmp.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define REGION (UINT64_C(1) << 60)
#define WRITER (1 * REGION)
#define ARRIVALS (2 * REGION)
#define SNAPSHOTS (4 * REGION)

enum {
    POLL = 200000,                   /* nanoseconds */
    QUEUE_MICROSECONDS = 2000000,    /* whoever has waited longer may be stopped, and holds up nobody */
    FIRST_GROWTH = 128 << 10,        /* doubled until the transaction fits */
    LARGEST_HEADER = 2 * (32 << 10), /* two of LMDB's largest pages */
    MAX_READ_TRIES = 1000
};

static _Thread_local sigjmp_buf *way_out;

void store_escape(void)
{
    if (way_out)
        siglongjmp(*way_out, 1);
}

/* LMDB aborts the process when a page is not what it expects, unless this does not return. */
static void on_assertion(MDB_env *env, const char *message)
{
    (void)env, (void)message;
    store_escape();
}

typedef struct {
    database db;
    database_file file;
    unsigned flags;
    uint64_t deadline;
    uint64_t growth;
    bool immutable;
    database_work *work;
    void *user;
} transaction;

/* A damaged header can ask for a map that no machine has room for. */
static int blame_memory(const struct stat *status)
{
    return memory_has_room((size_t)status->st_size + (8 << 20)) ? FAULT_TRUNCATED : ENOMEM;
}

static uint64_t extent(const database *db, const MDB_envinfo *info)
{
    return ((uint64_t)info->me_last_pgno + 1) * db->page_size;
}

/* Maps the committed pages, and makes sure that they exist: touching one that does not is SIGBUS. */
static int map_file(transaction *self, MDB_envinfo *info)
{
    database *db = &self->db;
    struct stat ours;
    struct stat theirs;
    int error = mdb_env_create(&db->env);
    if (error)
        return error;
    mdb_env_set_assert(db->env, on_assertion);
    mdb_env_set_mapsize(db->env, 1);
    error = mdb_env_open(db->env, self->file.path, self->flags | MDB_NOSUBDIR | MDB_NOLOCK | MDB_NOTLS, 0600);
    if (fstat(self->file.descriptor, &ours) != 0)
        return errno;
    if (error && (stat(self->file.path, &theirs) != 0 || !file_same(&ours, &theirs)))
        return FAULT_REPLACED;
    if (error)
        return error == ENOMEM ? blame_memory(&ours) : error;

    int descriptor = -1;
    mdb_env_get_fd(db->env, &descriptor);
    fcntl(descriptor, F_SETFD, FD_CLOEXEC);
    MDB_stat tree;
    mdb_env_stat(db->env, &tree);
    mdb_env_info(db->env, info);
    db->page_size = tree.ms_psize;
    if (fstat(descriptor, &theirs) != 0)
        return errno;
    if (!file_same(&ours, &theirs))
        return FAULT_REPLACED;
    return info->me_last_pgno < (uint64_t)theirs.st_size / db->page_size ? 0 : FAULT_TRUNCATED;
}

static int begin(transaction *self)
{
    database *db = &self->db;
    unsigned flags = 0;
    int error = mdb_txn_begin(db->env, NULL, self->flags & MDB_RDONLY, &db->txn);
    if (!error)
        error = mdb_dbi_open(db->txn, NULL, 0, &db->dbi);
    if (!error)
        error = mdb_dbi_flags(db->txn, db->dbi, &flags);
    if (!error)
        error = flags ? FAULT_FOREIGN : mdb_cursor_open(db->txn, db->dbi, &db->cursor);
    return error;
}

static int read_steps(transaction *self)
{
    MDB_envinfo info = {0};
    int error = map_file(self, &info);
    if (error)
        return error;
    /* A file system without locks has no writers either. */
    if (!self->immutable)
        lock_try(self->file.descriptor, F_RDLCK, SNAPSHOTS + info.me_last_txnid % REGION, 1);
    error = begin(self);
    if (!error && mdb_txn_id(self->db.txn) != info.me_last_txnid)
        return MDB_MAP_RESIZED;
    return error ? error : self->work(&self->db, self->user);
}

/* LMDB reports a short write as EIO. */
static int blame_disk(int descriptor, int error)
{
    struct statvfs disk;
    bool full = error == EIO && fstatvfs(descriptor, &disk) == 0 && disk.f_bavail * disk.f_frsize < 1 << 20;
    return full ? ENOSPC : error;
}

/* LMDB does not write last pages that it freed again, and such a file would look truncated. So it is made
 * long enough before the commit, and cut to size after. */
static int commit(transaction *self, uint64_t map_size)
{
    database *db = &self->db;
    int descriptor = self->file.descriptor;
    if (ftruncate(descriptor, (off_t)map_size) != 0)
        return errno;
    mdb_cursor_close(db->cursor);
    db->cursor = NULL;
    int error = blame_disk(descriptor, mdb_txn_commit(db->txn));
    db->txn = NULL;
    MDB_envinfo info;
    mdb_env_info(db->env, &info);
    return ftruncate(descriptor, (off_t)extent(db, &info)) != 0 && !error ? errno : error;
}

static int write_steps(transaction *self)
{
    if (!file_size_allowed(LARGEST_HEADER))
        return EFBIG;
    MDB_envinfo info = {0};
    int error = map_file(self, &info);
    if (error)
        return blame_disk(self->file.descriptor, error);
    while (lock_find(self->file.descriptor, SNAPSHOTS, info.me_last_txnid % REGION))
        if (!lock_pause(POLL, self->deadline))
            return FAULT_BUSY;

    /* LMDB writes nothing beyond its map, so this also rules out SIGXFSZ. */
    uint64_t map_size = extent(&self->db, &info) + self->growth;
    if (!file_size_allowed(map_size))
        return EFBIG;
    error = map_size == (size_t)map_size ? mdb_env_set_mapsize(self->db.env, (size_t)map_size) : ENOMEM;
    if (!error)
        error = begin(self);
    if (!error)
        error = self->work(&self->db, self->user);
    return error ? error : commit(self, map_size);
}

static int guard(transaction *self, int (*steps)(transaction *self))
{
    sigjmp_buf here;
    if (sigsetjmp(here, 0) == 0) {
        way_out = &here;
        int error = steps(self);
        way_out = NULL;
        return error;
    }
    way_out = NULL;
    /* A half-done write points into the stack that we left, so its memory is given up. */
    if (!(self->flags & MDB_RDONLY))
        self->db = (database){.env = self->db.env};
    return MDB_CORRUPTED;
}

static int run(transaction *self, int (*steps)(transaction *self))
{
    int error = guard(self, steps);
    mdb_cursor_close(self->db.cursor);
    mdb_txn_abort(self->db.txn);
    mdb_env_close(self->db.env);
    self->db = (database){0};
    return error;
}

int database_read(database_file file, bool immutable, database_work *work, void *user)
{
    transaction self = {
        .file = file, .flags = MDB_RDONLY, .immutable = immutable, .work = work, .user = user};
    for (int i = 0; i < MAX_READ_TRIES; i++) {
        int error = run(&self, read_steps);
        if (!immutable)
            lock_try(file.descriptor, F_UNLCK, SNAPSHOTS, REGION);
        if (error != MDB_MAP_RESIZED)
            return error;
    }
    return FAULT_REPLACED;
}

int database_write(database_file file, bool draft, uint64_t deadline, database_work *work, void *user)
{
    /* Without a sync of the header, a power cut can lose the last commit, but leaves the file sound. */
    transaction self = {.file = file,
                        .flags = draft ? MDB_NOSYNC : MDB_NOMETASYNC,
                        .deadline = deadline,
                        .growth = FIRST_GROWTH,
                        .work = work,
                        .user = user};
    int error;
    while ((error = run(&self, write_steps)) == MDB_MAP_FULL)
        self.growth *= 2;
    return error;
}

int database_lock(database_file file, uint64_t deadline)
{
    uint64_t arrival = clock_wall() / 1000;
    int error = lock_try(file.descriptor, F_RDLCK, ARRIVALS + arrival, 1);
    if (error)
        return error;
    do {
        uint64_t oldest = clock_wall() / 1000 - QUEUE_MICROSECONDS;
        bool our_turn = oldest >= arrival || !lock_find(file.descriptor, ARRIVALS + oldest, arrival - oldest);
        error = our_turn ? lock_try(file.descriptor, F_WRLCK, WRITER, 1) : EAGAIN;
    } while (error == EAGAIN && lock_pause(POLL, deadline));
    lock_try(file.descriptor, F_UNLCK, ARRIVALS, REGION);
    if (error)
        return error == EAGAIN ? FAULT_BUSY : error;

    struct stat ours;
    struct stat named;
    bool current =
        fstat(file.descriptor, &ours) == 0 && stat(file.path, &named) == 0 && file_same(&ours, &named);
    return current ? 0 : FAULT_REPLACED;
}

uint64_t database_size(const database *db)
{
    MDB_stat tree = {0};
    mdb_stat(db->txn, db->dbi, &tree);
    return ((uint64_t)tree.ms_branch_pages + tree.ms_leaf_pages + tree.ms_overflow_pages) * db->page_size;
}

int database_audit(database *db, void *unused)
{
    (void)unused;
    int sink = open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (sink < 0)
        return errno;
    int error = mdb_env_copyfd2(db->env, sink, MDB_CP_COMPACT);
    close(sink);
    return error;
}
