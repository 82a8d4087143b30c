/* Opening a store, and looking up one key. */
#include "base/file.h"
#include "base/lock.h"
#include "store/bundle.h"
#include "store/fault.h"
#include "store/usage.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

/* LMDB's files differ with the word size, and programs of both sizes may share a folder. */
#define STEM (sizeof(size_t) == 8 ? "clcache" : "clcache32")

static store *open_path(const char *path, uint64_t max_size, bool read_only, bool bundle)
{
    store *self = calloc(1, sizeof *self);
    if (!self)
        return NULL;
    self->max_size = max_size;
    self->read_only = read_only;
    self->bundle = bundle;
    path_add_absolute(&self->path, path);
    path = buffer_text(&self->path);
    if (bundle) {
        buffer_add_text(&self->data, path);
    } else {
        buffer_format(&self->data, "%s/%s.mdb", path, STEM);
        buffer_format(&self->draft, "%s/%s.new", path, STEM);
        buffer_format(&self->usage, "%s/%s.use", path, STEM);
    }
    if (!self->path.failed && !self->data.failed && !self->draft.failed && !self->usage.failed)
        return self;
    store_close(self);
    return NULL;
}

store *store_open(const char *directory, uint64_t max_size, bool read_only)
{
    return open_path(directory, max_size, read_only, false);
}

store *store_open_bundle(const char *path)
{
    return open_path(path, 0, true, true);
}

store *store_open_memory(span bundle, const char *label)
{
    store *self = open_path("", 0, true, true);
    if (!self)
        return NULL;
    self->memory = bundle.data ? bundle : span_of("");
    buffer_add_text(&self->path, label);
    if (!self->path.failed)
        return self;
    store_close(self);
    return NULL;
}

void store_close(store *self)
{
    if (!self)
        return;
    buffer_free(&self->path);
    buffer_free(&self->data);
    buffer_free(&self->draft);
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
    const buffer *paths[] = {&self->data, &self->draft, &self->usage};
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
        return error ? error : bundle_check(*file, false);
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

int store_read(store *self, database_reading *work, void *user)
{
    btree_file file;
    int error = store_open_data(self, &file);
    if (!error)
        error = database_read(file, self->bundle, check_then_work, &(deferred_work){work, user});
    lock_close(file.descriptor);
    /* Threads that only hit share this memory, and it costs them if they write it. */
    bool newer = error == FAULT_NEWER || error == MDB_VERSION_MISMATCH;
    if (self->newer != newer)
        self->newer = newer;
    return error;
}

typedef struct {
    digest key;
    item_head head;
    buffer *value;
    int (*read)(btree *snapshot, const item_head *head, buffer *value);
} lookup;

static int look_up(btree *snapshot, void *user)
{
    lookup *self = user;
    int error = records_find(snapshot, self->key, &self->head);
    return error || !self->read ? error : self->read(snapshot, &self->head, self->value);
}

static bool get(store *self, lookup found, reason *why)
{
    buffer_truncate(found.value, 0);
    int error = store_read(self, look_up, &found);
    if (error)
        buffer_free(found.value);
    else
        usage_touch(self, &found.head);
    return error != FAULT_ABSENT && fault_report(error, "read", store_path(self), why);
}

bool store_get(store *self, digest key, buffer *value, reason *why)
{
    return get(self, (lookup){key, .value = value, .read = records_read}, why);
}

bool store_has(store *self, digest key)
{
    return store_read(self, look_up, &(lookup){.key = key}) == 0;
}

int store_peek(store *self, digest key, item_head *head, buffer *value)
{
    lookup found = {key, .value = value, .read = records_read};
    int error = store_read(self, look_up, &found);
    *head = found.head;
    return error;
}

bool store_get_front(store *self, digest key, buffer *value, reason *why)
{
    return get(self, (lookup){key, .value = value, .read = records_read_front}, why);
}
