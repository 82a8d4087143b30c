/* Opening a store, and reading snapshots of it. */
#include "base/file.h"
#include "base/lock.h"
#include "store/bundle.h"
#include "store/fault.h"
#include "store/state.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

/* LMDB's files differ with the word size, and programs of both sizes may share a folder. */
#define STEM (sizeof(size_t) == 8 ? "clcache" : "clcache32")

/* Returns the store, or closes it and returns NULL if memory ran out for one of its paths. */
static store *unless_failed(store *self)
{
    if (!self->path.failed && !self->data.failed && !self->replacement.failed && !self->usage.failed)
        return self;
    store_close(self);
    return NULL;
}

store *store_open(const char *directory, uint64_t max_size, bool read_only)
{
    store *self = calloc(1, sizeof *self);
    if (!self)
        return NULL;
    self->max_size = max_size;
    self->read_only = read_only;
    path_add_absolute(&self->path, directory);
    const char *folder = buffer_text(&self->path);
    buffer_format(&self->data, "%s/%s.mdb", folder, STEM);
    buffer_format(&self->replacement, "%s/%s.new", folder, STEM);
    buffer_format(&self->usage, "%s/%s.use", folder, STEM);
    return unless_failed(self);
}

static store *new_bundle(void)
{
    store *self = calloc(1, sizeof *self);
    if (self)
        self->bundle = self->read_only = true;
    return self;
}

store *store_open_bundle(const char *path)
{
    store *self = new_bundle();
    if (!self)
        return NULL;
    path_add_absolute(&self->path, path);
    buffer_add_span(&self->data, buffer_span(&self->path));
    return unless_failed(self);
}

store *store_open_memory(span bundle, const char *label)
{
    store *self = new_bundle();
    if (!self)
        return NULL;
    self->memory = bundle.data ? bundle : span_of("");
    buffer_add_text(&self->path, label);
    return unless_failed(self);
}

void store_close(store *self)
{
    if (!self)
        return;
    buffer_free(&self->path);
    buffer_free(&self->data);
    buffer_free(&self->replacement);
    buffer_free(&self->usage);
    free(self);
}

const char *store_path(const store *self)
{
    return self->path.size ? self->path.data : "the cache";
}

uint64_t store_max_size(const store *self)
{
    return self->max_size;
}

uint64_t store_disk_size(const store *self)
{
    const buffer *paths[] = {&self->data, &self->replacement, &self->usage};
    uint64_t size = self->memory.size;
    for (size_t i = 0; self->path.size > 0 && i < LENGTH(paths); i++) {
        struct stat file;
        if (stat(buffer_text(paths[i]), &file) == 0)
            size += (uint64_t)file.st_size;
    }
    return size;
}

uint64_t store_unpacked_limit(const store *self)
{
    uint64_t used = store_disk_size(self);
    uint64_t least = self->max_size / 8;
    return used < self->max_size - least ? self->max_size - used : least;
}

int store_check_folder(store *self, folder_use use, struct stat *folder)
{
    if (use != FOLDER_READ && self->read_only)
        return FAULT_READ_ONLY;
    int error = self->path.size ? folder_check(self->path.data, use, folder) : FAULT_NO_FOLDER;
    if (error || use == FOLDER_READ || self->local_device == folder->st_dev)
        return error;
    if (folder_is_on_network(self->path.data))
        return FAULT_NETWORK;
    self->local_device = folder->st_dev;
    return 0;
}

int store_open_data(store *self, btree_file *file)
{
    *file = (btree_file){-1, self->memory};
    if (self->bundle) {
        int error = self->memory.data ? 0 : folder_open_bundle(buffer_text(&self->data), &file->descriptor);
        return error ? error : bundle_check_trailer(*file);
    }
    struct stat folder;
    struct stat status;
    int error = store_check_folder(self, FOLDER_READ, &folder);
    if (!error)
        error = folder_open_file(&folder, self->data.data, O_RDONLY, &file->descriptor, &status);
    return error || status.st_size > 0 ? error : FAULT_ABSENT;
}

typedef struct {
    database_reading *work;
    void *user;
} deferred_work;

static int check_then_work(btree *snapshot, void *user)
{
    const deferred_work *next = user;
    int error = records_check_format(snapshot);
    return error || !next->work ? error : next->work(snapshot, next->user);
}

static int note_format(store *self, int error)
{
    bool newer = error == FAULT_NEWER || error == MDB_VERSION_MISMATCH;
    /* An unconditional write would make threads that only read contend for this cache line. */
    if (self->newer != newer)
        self->newer = newer;
    return error;
}

int store_read(store *self, database_reading *work, void *user)
{
    btree_file file;
    deferred_work next = {work, user};
    int error = store_open_data(self, &file);
    if (!error)
        error = self->bundle ? database_read_unlocked(file, check_then_work, &next)
                             : database_read(file, check_then_work, &next);
    lock_close(file.descriptor);
    return note_format(self, error);
}

/* database_read() makes this check as it locks a snapshot. */
static int check_headers_then_work(btree *snapshot, void *user)
{
    return btree_headers_agree(snapshot) ? check_then_work(snapshot, user) : MDB_CORRUPTED;
}

int store_read_as_writer(store *self, int descriptor, database_reading *work, void *user)
{
    btree_file file = {.descriptor = descriptor};
    uint64_t size;
    int error = btree_file_size(file, &size);
    if (!error)
        error = size == 0
                    ? FAULT_ABSENT
                    : database_read_unlocked(file, check_headers_then_work, &(deferred_work){work, user});
    return note_format(self, error);
}
