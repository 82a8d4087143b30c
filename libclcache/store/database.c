/* The locks, all on the data file itself, far from its bytes:
 *
 * - A reader locks the byte of its snapshot's number, and a writer waits until no older snapshot than the
 *   latest is locked, which is what MDB_NOLOCK asks for. So readers never wait, and new ones delay no writer.
 * - Writers take turns at one byte. Each waiting writer locks the byte of its time of arrival, and lets
 *   earlier ones go first. */
#include "store/database.h"

#include "base/clock.h"
#include "base/digest.h"
#include "base/file.h"
#include "base/lock.h"
#include "store/fault.h"

#include <errno.h>
#include <fcntl.h>
#include <setjmp.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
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

/* A snapshot is safe once it is locked and is still the latest. */
static int open_locked(btree *snapshot, btree_file file)
{
    int error = btree_open(snapshot, file);
    for (int i = 0; !error && i < MAX_READ_TRIES; i++) {
        size_t commits[] = {snapshot->headers[0].commit, snapshot->headers[1].commit};
        /* A file system without locks has no writers either. */
        lock_try(file.descriptor, F_RDLCK, SNAPSHOTS + snapshot->latest.commit % REGION, 1);
        error = btree_open(snapshot, file);
        if (error || (snapshot->headers[0].commit == commits[0] && snapshot->headers[1].commit == commits[1]))
            return error || btree_headers_agree(snapshot) ? error : MDB_CORRUPTED;
        lock_try(file.descriptor, F_UNLCK, SNAPSHOTS, REGION);
    }
    return error ? error : FAULT_REPLACED;
}

int database_read(btree_file file, bool immutable, database_reading *work, void *user)
{
    btree snapshot;
    int error = immutable ? btree_open(&snapshot, file) : open_locked(&snapshot, file);
    if (!error)
        error = work(&snapshot, user);
    btree_close(&snapshot);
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

    return file_is_at(file.descriptor, file.path) ? 0 : FAULT_REPLACED;
}

typedef struct {
    database db;
    database_file file;
    unsigned flags;
    uint64_t deadline;
    uint64_t growth;
    bool whole;  /* LMDB gets the whole tree */
    bool direct; /* LMDB maps the real file, and not a copy */
    int copy;
    database_work *work;
    void *user;
    jmp_buf way_out;
} transaction;

/* The view is meant to rule out whatever LMDB asserts. If it does not, LMDB aborts when this returns. */
static void on_assertion(MDB_env *env, const char *message)
{
    (void)message;
    transaction *self = mdb_env_get_userctx(env);
    longjmp(self->way_out, 1);
}

/* LMDB reports a short write as EIO. */
static int blame_disk(int descriptor, int error)
{
    struct statvfs disk;
    bool full = error == EIO && fstatvfs(descriptor, &disk) == 0 && disk.f_bavail * disk.f_frsize < 1 << 20;
    return full ? ENOSPC : error;
}

static int open_environment(transaction *self, const char *path, uint64_t map_size, int *descriptor)
{
    MDB_env **env = &self->db.env;
    int error = map_size == (size_t)map_size ? mdb_env_create(env) : ENOMEM;
    if (error)
        return error;
    mdb_env_set_userctx(*env, self);
    mdb_env_set_assert(*env, on_assertion);
    mdb_env_set_mapsize(*env, (size_t)map_size);
    error = mdb_env_open(*env, path, self->flags | MDB_NOSUBDIR | MDB_NOLOCK | MDB_NOTLS, 0600);
    if (error)
        return blame_disk(self->file.descriptor, error);
    mdb_env_get_fd(*env, descriptor);
    fcntl(*descriptor, F_SETFD, FD_CLOEXEC);
    return 0;
}

static bool is_our_file(const transaction *self, int descriptor)
{
    struct stat ours;
    struct stat theirs;
    return fstat(self->file.descriptor, &ours) == 0 && fstat(descriptor, &theirs) == 0 &&
           file_same(&ours, &theirs);
}

/* LMDB writes the headers of an empty file as it opens it. */
static int open_snapshot(transaction *self)
{
    btree_file file = {.descriptor = self->file.descriptor};
    uint64_t size;
    int descriptor = -1;
    int error = btree_file_size(file, &size);
    if (!error && size == 0) {
        error = open_environment(self, self->file.path, 1, &descriptor);
        if (!error && !is_our_file(self, descriptor))
            error = FAULT_REPLACED;
        mdb_env_close(self->db.env);
        self->db.env = NULL;
    }
    return error ? error : btree_open(&self->db.before, file);
}

/* Gives the path that LMDB is to open. Without /proc, the pages are checked but not copied. */
static const char *make_copy(transaction *self, uint64_t size, char path[32])
{
    self->copy = self->direct ? -1 : memfd_create("clcache", MFD_CLOEXEC);
    snprintf(path, 32, "/proc/self/fd/%d", self->copy);
    self->direct = self->copy < 0 || ftruncate(self->copy, (off_t)size) != 0 ||
                   !file_is_at(self->copy, path) || faccessat(AT_FDCWD, path, R_OK | W_OK, AT_EACCESS) != 0;
    return self->direct ? self->file.path : path;
}

/* Makes LMDB's descriptor refer to the real file, while its map stays that of the copy. The file is opened
 * anew, since a child that is forked meanwhile must not share our locks. */
static int redirect(const transaction *self, int descriptor)
{
    int real = open(self->file.path, O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (real < 0)
        return errno == ENOENT ? FAULT_REPLACED : errno;
    int error = !is_our_file(self, real) ? FAULT_REPLACED : dup3(real, descriptor, O_CLOEXEC) < 0 ? errno : 0;
    close(real);
    return error;
}

/* Rot can make the list of free pages name one that is in use, which LMDB would overwrite. Only a walk of the
 * whole tree would show that, so each commit notes the list's sum, where the file system has room for a note.
 */
typedef struct {
    digest header;
    uint64_t free_sum;
} free_note;

static free_note note_of(const view *pages)
{
    const btree_header *header = &pages->tree->latest;
    return (free_note){digest_of((span){(const char *)header, sizeof *header}), pages->free_sum};
}

static void note_free_list(const btree *now)
{
    view pages;
    if (view_open(&pages, now, -1) == 0) {
        free_note note = note_of(&pages);
        fsetxattr(now->file.descriptor, DATABASE_NOTE, &note, sizeof note, 0);
    }
    view_close(&pages);
}

static bool contradicts_note(const view *pages)
{
    free_note found = note_of(pages);
    free_note noted;
    return fgetxattr(pages->tree->file.descriptor, DATABASE_NOTE, &noted, sizeof noted) == sizeof noted &&
           digest_equal(noted.header, found.header) && noted.free_sum != found.free_sum;
}

/* LMDB does not write last pages that it freed again, and such a file would look truncated. So it is made
 * long enough before the commit, and cut to size after. */
static int commit(transaction *self, uint64_t map_size)
{
    database *db = &self->db;
    btree_file file = {.descriptor = self->file.descriptor};
    btree now;
    /* What was checked is of no use if a program that takes no lock has written the file since. */
    int error = btree_open(&now, file);
    if (!error &&
        (now.latest.commit != db->before.latest.commit || now.file_size < btree_extent(&db->before)))
        error = FAULT_TRUNCATED;
    if (error || ftruncate(file.descriptor, (off_t)map_size) != 0)
        return error ? error : errno;
    error = blame_disk(file.descriptor, mdb_txn_commit(db->txn));
    db->txn = NULL;
    if (btree_open(&now, file) == 0 && btree_extent(&now) < now.file_size)
        (void)!ftruncate(file.descriptor, (off_t)btree_extent(&now));
    if (!error && !(self->flags & MDB_NOSYNC))
        note_free_list(&now);
    return error;
}

static int write_steps(transaction *self)
{
    database *db = &self->db;
    int error = file_size_allowed(LARGEST_HEADER) ? open_snapshot(self) : EFBIG;
    if (error || db->before.file_size < btree_extent(&db->before))
        return error ? error : FAULT_TRUNCATED;
    while (lock_find(self->file.descriptor, SNAPSHOTS, db->before.latest.commit % REGION))
        if (!lock_pause(POLL, self->deadline))
            return FAULT_BUSY;

    /* LMDB writes nothing beyond its map, so this also rules out SIGXFSZ. */
    uint64_t map_size = btree_extent(&db->before) + self->growth;
    if (!file_size_allowed(map_size))
        return EFBIG;
    char room[32];
    int descriptor = -1;
    const char *path = make_copy(self, map_size, room);
    error = view_open(&db->view, &db->before, self->direct ? -1 : self->copy);
    if (!error && contradicts_note(&db->view))
        error = MDB_CORRUPTED;
    if (!error && self->whole)
        error = view_reach_all(&db->view);
    if (!error)
        error = open_environment(self, path, map_size, &descriptor);
    if (!error)
        error = !self->direct                   ? redirect(self, descriptor)
                : is_our_file(self, descriptor) ? 0
                                                : FAULT_REPLACED;
    if (!error)
        error = mdb_txn_begin(db->env, NULL, 0, &db->txn);
    if (!error)
        error = mdb_dbi_open(db->txn, NULL, 0, &db->dbi);
    if (!error)
        error = self->work(db, self->user);
    return error ? error : commit(self, map_size);
}

static int guard(transaction *self)
{
    if (setjmp(self->way_out) == 0)
        return write_steps(self);
    /* A half-done write points into the stack that we left, so its memory is given up. */
    self->db.txn = NULL;
    return MDB_CORRUPTED;
}

static int run(transaction *self)
{
    self->db = (database){0};
    self->copy = -1;
    int error = guard(self);
    mdb_txn_abort(self->db.txn);
    mdb_env_close(self->db.env);
    view_close(&self->db.view);
    btree_close(&self->db.before);
    if (self->copy >= 0)
        close(self->copy);
    return error;
}

int database_write(database_file file, write_plan plan, database_work *work, void *user)
{
    /* Without a sync of the header, a power cut can lose the last commit, but leaves the file sound. */
    transaction self = {.file = file,
                        .flags = plan.draft ? MDB_NOSYNC : MDB_NOMETASYNC,
                        .deadline = plan.deadline,
                        .growth = FIRST_GROWTH * (plan.adds / FIRST_GROWTH * 2 + 1),
                        .work = work,
                        .user = user};
    for (;;) {
        int error = run(&self);
        if (error == MDB_MAP_FULL)
            self.growth *= 2;
        else if (error == MDB_TXN_FULL && !self.direct)
            self.direct = self.whole = true;
        else if (error == MDB_CORRUPTED && !self.whole)
            self.whole = true;
        else
            return error;
    }
}

static MDB_val value_of(span bytes)
{
    return (MDB_val){bytes.size, (void *)bytes.data};
}

static int count_change(database *db)
{
    return ++db->changes > DATABASE_MAX_SAFE_CHANGES && db->view.copy >= 0 ? MDB_TXN_FULL : 0;
}

int database_put(database *db, span name, span value)
{
    MDB_val key = value_of(name);
    MDB_val data = value_of(value);
    int error = count_change(db);
    if (!error)
        error = view_reach(&db->view, name);
    return error ? error : mdb_put(db->txn, db->dbi, &key, &data, 0);
}

int database_delete(database *db, span name)
{
    MDB_val key = value_of(name);
    int error = count_change(db);
    if (!error)
        error = view_reach_around(&db->view, name);
    return error ? error : mdb_del(db->txn, db->dbi, &key, NULL);
}

int database_next_name(database *db, span from, span *name)
{
    MDB_val key = value_of(from);
    MDB_cursor *cursor = NULL;
    int error = view_reach_next(&db->view, from);
    if (!error)
        error = mdb_cursor_open(db->txn, db->dbi, &cursor);
    if (!error)
        error = mdb_cursor_get(cursor, &key, NULL, MDB_SET_RANGE);
    mdb_cursor_close(cursor);
    *name = (span){key.mv_data, key.mv_size};
    return error;
}

uint64_t database_size(const database *db)
{
    MDB_stat used = {0};
    mdb_stat(db->txn, db->dbi, &used);
    return ((uint64_t)used.ms_branch_pages + used.ms_leaf_pages + used.ms_overflow_pages) * used.ms_psize;
}
