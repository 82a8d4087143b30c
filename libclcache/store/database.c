/* All locks are on bytes of the database file that lie far past its end.
 *
 * - A reader locks the byte that corresponds to its snapshot's commit number. A writer waits until no
 *   snapshot older than the latest is locked, as MDB_NOLOCK requires. So readers never wait, and new
 *   readers do not delay a writer.
 * - The write lock is one byte. Each waiting writer also locks the byte that corresponds to its time of
 *   arrival, and lets earlier writers go first. */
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

#define POLL_INTERVAL (MILLISECOND / 5)

/* A writer that has waited longer than this may have been stopped, so later ones do not let it go first. */
enum { QUEUE_MICROSECONDS = 2000000 };

/* The least room that a transaction gets for new pages. It is doubled until the transaction fits. */
enum { FIRST_GROWTH = 128 << 10 };

enum { LARGEST_HEADER = 2 * PAGE_MAX_SIZE, MAX_READ_TRIES = 1000 };

/* A writer may commit between the reading of the headers and the locking, so the headers are read again. A
 * snapshot is safe if it is still the latest once it is locked. */
static int open_locked(btree *snapshot, btree_file file)
{
    int error = btree_open(snapshot, file);
    for (int i = 0; !error && i < MAX_READ_TRIES; i++) {
        size_t commits[] = {snapshot->headers[0].commit, snapshot->headers[1].commit};
        /* A failure is ignored, because on a file system without locks nobody can get the write lock
         * either. */
        lock_try(file.descriptor, F_RDLCK, SNAPSHOTS + snapshot->latest.commit % REGION, 1);
        error = btree_open(snapshot, file);
        if (error || (snapshot->headers[0].commit == commits[0] && snapshot->headers[1].commit == commits[1]))
            return error || btree_headers_agree(snapshot) ? error : MDB_CORRUPTED;
        lock_try(file.descriptor, F_UNLCK, SNAPSHOTS, REGION);
    }
    return error ? error : FAULT_REPLACED;
}

static int read_snapshot(int (*open_tree)(btree *snapshot, btree_file file), btree_file file,
                         database_reading *work, void *user)
{
    btree snapshot;
    int error = open_tree(&snapshot, file);
    if (!error)
        error = work(&snapshot, user);
    btree_close(&snapshot);
    return error;
}

int database_read(btree_file file, database_reading *work, void *user)
{
    return read_snapshot(open_locked, file, work, user);
}

int database_read_unlocked(btree_file file, database_reading *work, void *user)
{
    return read_snapshot(btree_open, file, work, user);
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
    } while (error == EAGAIN && lock_pause(POLL_INTERVAL, deadline));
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
    bool whole_tree; /* The view loads every branch and leaf, and not only those that the changes touch. */
    bool maps_file;  /* LMDB maps the real file, and not the view's copy. */
    int copy;        /* the descriptor of that copy, or -1 */
    database_work *work;
    void *user;
    jmp_buf on_failed_assertion;
} transaction;

/* The view's checks should make every assertion of LMDB's hold. If one fails anyway, LMDB would abort the
 * application when this returns, so it jumps out. */
static void on_assertion(MDB_env *env, const char *message)
{
    (void)message;
    transaction *self = mdb_env_get_userctx(env);
    longjmp(self->on_failed_assertion, 1);
}

/* LMDB reports a short write as EIO. */
static int detect_full_disk(int descriptor, int error)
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
        return detect_full_disk(self->file.descriptor, error);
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

/* Opens the snapshot that the write starts from. An empty file is first opened with LMDB, which writes its
 * headers. */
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

/* Makes an empty memory file for the view's copy, and returns the path that LMDB is to open. Where that
 * fails, as it does without /proc, LMDB maps the real file, whose pages are still checked first. */
static const char *make_copy(transaction *self, uint64_t size, char path[32])
{
    self->copy = self->maps_file ? -1 : memfd_create("clcache", MFD_CLOEXEC);
    snprintf(path, 32, "/proc/self/fd/%d", self->copy);
    self->maps_file = self->copy < 0 || ftruncate(self->copy, (off_t)size) != 0 ||
                      !file_is_at(self->copy, path) ||
                      faccessat(AT_FDCWD, path, R_OK | W_OK, AT_EACCESS) != 0;
    return self->maps_file ? self->file.path : path;
}

/* Points LMDB's descriptor at the real file, so that LMDB reads the copy through its map but writes to the
 * file. The file is opened again because a duplicate of our descriptor would share its locks with a child
 * that is forked meanwhile. */
static int redirect(const transaction *self, int descriptor)
{
    int real = open(self->file.path, O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (real < 0)
        return errno == ENOENT ? FAULT_REPLACED : errno;
    int error = !is_our_file(self, real) ? FAULT_REPLACED : dup3(real, descriptor, O_CLOEXEC) < 0 ? errno : 0;
    close(real);
    return error;
}

/* Damage can make the list of free pages name a page that is in use, which LMDB would then overwrite. Only a
 * walk of the whole tree would reveal that. So each commit records the sum of the free pages' numbers in an
 * extended attribute, if the file system has those, and the next write compares it. The header's digest tells
 * which commit the sum belongs to. */
typedef struct {
    digest header;
    uint64_t free_sum;
} free_list_checksum;

static free_list_checksum checksum_of(const view *pages)
{
    const btree_header *header = &pages->tree->latest;
    return (free_list_checksum){digest_of((span){(const char *)header, sizeof *header}), pages->free_sum};
}

static void record_free_list(const btree *now)
{
    view pages;
    if (view_open(&pages, now, -1) == 0) {
        free_list_checksum sum = checksum_of(&pages);
        fsetxattr(now->file.descriptor, DATABASE_FREE_LIST_ATTRIBUTE, &sum, sizeof sum, 0);
    }
    view_close(&pages);
}

static bool free_list_has_changed(const view *pages)
{
    free_list_checksum found = checksum_of(pages);
    free_list_checksum recorded;
    return fgetxattr(pages->tree->file.descriptor, DATABASE_FREE_LIST_ATTRIBUTE, &recorded,
                     sizeof recorded) == sizeof recorded &&
           digest_equal(recorded.header, found.header) && recorded.free_sum != found.free_sum;
}

/* LMDB does not write pages at the end of the file that the same transaction freed again, and such a file
 * would look truncated. So the file is extended before the commit, and cut to its exact size afterwards. */
static int commit(transaction *self, uint64_t map_size)
{
    database *db = &self->db;
    btree_file file = {.descriptor = self->file.descriptor};
    btree now;
    /* The view's checks are void if a program that takes no lock, such as cp, has written the file since. */
    int error = btree_open(&now, file);
    if (!error &&
        (now.latest.commit != db->before.latest.commit || now.file_size < btree_extent(&db->before)))
        error = FAULT_TRUNCATED;
    if (error || ftruncate(file.descriptor, (off_t)map_size) != 0)
        return error ? error : errno;
    error = detect_full_disk(file.descriptor, mdb_txn_commit(db->txn));
    db->txn = NULL;
    if (btree_open(&now, file) == 0 && btree_extent(&now) < now.file_size)
        (void)!ftruncate(file.descriptor, (off_t)btree_extent(&now));
    if (!error && !(self->flags & MDB_NOSYNC))
        record_free_list(&now);
    return error;
}

static int write_steps(transaction *self)
{
    database *db = &self->db;
    int error = file_size_allowed(LARGEST_HEADER) ? open_snapshot(self) : EFBIG;
    if (error || db->before.file_size < btree_extent(&db->before))
        return error ? error : FAULT_TRUNCATED;
    while (lock_find(self->file.descriptor, SNAPSHOTS, db->before.latest.commit % REGION))
        if (!lock_pause(POLL_INTERVAL, self->deadline))
            return FAULT_BUSY;

    /* LMDB writes nothing beyond its map, so this also rules out SIGXFSZ. */
    uint64_t map_size = btree_extent(&db->before) + self->growth;
    if (!file_size_allowed(map_size))
        return EFBIG;
    char room[32];
    int descriptor = -1;
    const char *path = make_copy(self, map_size, room);
    error = view_open(&db->view, &db->before, self->maps_file ? -1 : self->copy);
    if (!error && free_list_has_changed(&db->view))
        error = MDB_CORRUPTED;
    if (!error && self->whole_tree)
        error = view_reach_all(&db->view);
    if (!error)
        error = open_environment(self, path, map_size, &descriptor);
    if (!error && self->maps_file && !is_our_file(self, descriptor))
        error = FAULT_REPLACED;
    if (!error && !self->maps_file)
        error = redirect(self, descriptor);
    if (!error)
        error = mdb_txn_begin(db->env, NULL, 0, &db->txn);
    if (!error)
        error = mdb_dbi_open(db->txn, NULL, 0, &db->dbi);
    if (!error)
        error = self->work(db, self->user);
    return error ? error : commit(self, map_size);
}

static int write_catching_assertions(transaction *self)
{
    if (setjmp(self->on_failed_assertion) == 0)
        return write_steps(self);
    /* The interrupted transaction points into stack frames that are gone. Aborting it is unsafe, so its
     * memory is leaked. */
    self->db.txn = NULL;
    return MDB_CORRUPTED;
}

static int try_transaction(transaction *self)
{
    self->db = (database){0};
    self->copy = -1;
    int error = write_catching_assertions(self);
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
    /* MDB_NOMETASYNC syncs the pages but not the header. A power cut can then lose the last commit, but
     * leaves the file sound. */
    transaction self = {.file = file,
                        .flags = plan.skip_sync ? MDB_NOSYNC : MDB_NOMETASYNC,
                        .deadline = plan.deadline,
                        .growth = FIRST_GROWTH * (plan.added_bytes / FIRST_GROWTH * 2 + 1),
                        .work = work,
                        .user = user};
    for (;;) {
        int error = try_transaction(&self);
        if (error == MDB_MAP_FULL)
            self.growth *= 2;
        else if (error == MDB_TXN_FULL && !self.maps_file)
            self.maps_file = self.whole_tree = true;
        else if (error == MDB_CORRUPTED && !self.whole_tree)
            self.whole_tree = true;
        else
            return error;
    }
}

static MDB_val value_of(span bytes)
{
    return (MDB_val){bytes.size, (void *)bytes.data};
}

/* MDB_TXN_FULL makes database_write() start again with a map of the real file. */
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
