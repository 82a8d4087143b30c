/* Replacing a cache's file by a new one, to repair it or to make it smaller, and removing a cache. */
#include "base/clock.h"
#include "base/lock.h"
#include "base/scratch.h"
#include "store/builder.h"
#include "store/fault.h"
#include "store/lru.h"
#include "store/salvage.h"
#include "store/usage.h"
#include "store/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* On a full disk, this many bytes are copied at a time before their space in the old file is freed. */
enum { MOVE_STEP = 64 << 10 };

typedef struct {
    writer *writer;
    const store_policy *policy;
    salvage old;
    lru_list lru;
    uint64_t since; /* Evictable items that were last used before this time are dropped. */
    db_builder builder;
} rewrite;

static bool is_wanted(const rewrite *self, const item_head *head)
{
    return !self->policy->unwanted || !table_get(self->policy->unwanted, digest_span(&head->key), NULL);
}

static bool is_kept(const rewrite *self, const item_head *head)
{
    return is_wanted(self, head) &&
           (head->keep == STORE_PINNED || usage_last(buffer_span(&self->lru.usage), head) >= self->since);
}

/* Lists the old file's items, and sets `since` so that those that are kept fit in the policy's size. */
static int choose_items(rewrite *self)
{
    const store_policy *policy = self->policy;
    usage_load(self->writer->store, &self->lru.usage);
    int error = salvage_open(&self->old, self->writer->file.descriptor, buffer_span(&self->lru.usage));
    if (error == MDB_VERSION_MISMATCH && policy->repair)
        error = 0;
    EACH (head, self->old.heads)
        if (!error && is_wanted(self, head))
            error = lru_add(&self->lru, head);
    lru_sort(&self->lru);

    self->since = policy->used_since > 0 ? (uint64_t)policy->used_since * SECOND : 0;
    uint64_t cost = self->lru.pinned_cost;
    for (size_t i = self->lru.heads.count; i-- > 0;) {
        const item_head *head = &self->lru.heads.items[i];
        cost += store_cost(head->size);
        if (cost > policy->max_size && head->time >= self->since)
            self->since = head->time + 1;
    }
    if (policy->max_size == 0)
        self->since = UINT64_MAX;
    return error;
}

/* Frees the disk space of an evictable item by punching holes in the old file, where the item becomes a miss.
 * The value is checked first, since a damaged item may point at the pages of others. Returns whether any
 * space was freed. */
static bool punch_out(rewrite *self, const item_head *head)
{
    btree *old = &self->old.tree;
    buffer value = {0};
    bool sound = head->keep == STORE_EVICTABLE && records_read(old, head, &value) == 0;
    buffer_free(&value);
    bool punched = false;
    btree_value chunk = {0};
    uint32_t index = 0;
    for (uint64_t done = 0; sound && done < head->size; done += chunk.size) {
        sound = records_find_chunk(old, NULL, head->key, index++, &chunk) == 0;
        bool has_page = sound && chunk.offset % old->page_size == sizeof(page_header);
        punched |=
            has_page && fallocate(old->file.descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                                  (off_t)(chunk.offset - sizeof(page_header)), (off_t)old->page_size) == 0;
    }
    return punched;
}

/* Adds an item to the new file, unless it is not to be kept or its value is lost. `value` is working
 * space. */
static int copy_item(rewrite *self, item_head head, buffer *value)
{
    if (!is_kept(self, &head))
        return 0;
    head.time = usage_last(buffer_span(&self->lru.usage), &head);
    buffer_truncate(value, 0);
    int error = salvage_read(&self->old, &head, value);
    if (error)
        return error == FAULT_ITEM ? 0 : error;
    return builder_add(&self->builder, &head, buffer_span(value));
}

static int copy_items(rewrite *self)
{
    buffer value = {0};
    int error = 0;
    for (size_t i = 0; !error && i < self->old.heads.count; i++)
        error = copy_item(self, self->old.heads.items[i], &value);
    buffer_free(&value);
    return error ? error : builder_flush(&self->builder);
}

/* Like copy_items(), but frees the space of evictable items in the old file as they reach the new one. */
static int move_items(rewrite *self)
{
    const item_head *heads = self->old.heads.items;
    buffer value = {0};
    int error = 0;
    for (size_t i = 0, moved = 0; !error && i < self->old.heads.count; i++) {
        if (!is_kept(self, &heads[i]))
            continue;
        error = copy_item(self, heads[i], &value);
        size_t unwritten = self->builder.values.size;
        if (error || (unwritten > 0 && unwritten < MOVE_STEP))
            continue;
        for (error = builder_flush(&self->builder); !error && moved <= i; moved++)
            punch_out(self, &heads[moved]);
    }
    buffer_free(&value);
    return error ? error : builder_flush(&self->builder);
}

/* Starts again after the disk had no room for both files. The room comes from the items that are being
 * dropped, and then from the evictable items that have been copied. Pinned items stay whole in the old file,
 * so a failure cannot lose them. Returns `error` if no room can be made. */
static int copy_on_full_disk(rewrite *self, int error)
{
    database_file file = self->builder.file;
    builder_free(&self->builder);
    self->builder = (db_builder){.file = file};
    if (ftruncate(file.descriptor, 0) != 0)
        return error;
    bool any_kept = false;
    EACH (head, self->old.heads)
        any_kept |= is_kept(self, head);
    /* An empty file is an empty cache, and takes no room. */
    if (!any_kept)
        return 0;
    bool made_room = false;
    EACH (head, self->old.heads)
        made_room |= !is_kept(self, head) && punch_out(self, head);
    made_room |= !scratch_check_place(self->writer->store->path.data,
                                      (scratch_needs){.room = 2 * self->lru.pinned_cost});
    return made_room ? move_items(self) : error;
}

int writer_replace_file(writer *self, const store_policy *policy)
{
    rewrite next = {self, policy, .builder.file = {self->store->replacement.data, -1}};
    database_file *file = &next.builder.file;
    struct stat status;
    unlink(file->path);
    int error = choose_items(&next);
    if (!error)
        error = folder_open_file(&self->folder, file->path, O_RDWR | O_CREAT | O_EXCL, &file->descriptor,
                                 &status);
    if (!error)
        error = database_lock(*file, 0);
    if (!error && fault_is_full_disk(error = copy_items(&next)))
        error = copy_on_full_disk(&next, error);
    if (!error)
        error = builder_publish(&next.builder, self->file.path);
    if (error) {
        unlink(file->path);
        lock_close(file->descriptor);
    } else {
        lock_close(self->file.descriptor);
        self->file.descriptor = file->descriptor;
        usage_forget_times(self->store);
    }
    builder_free(&next.builder);
    lru_free(&next.lru);
    salvage_close(&next.old);
    return error;
}

/* Like writer_open(), but returns FAULT_ABSENT in place of making a cache where there is none. */
static int open_existing(writer *self, store *cache)
{
    *self = (writer){.store = cache, .file.descriptor = -1};
    int error = store_check_folder(cache, FOLDER_WRITE, &self->folder);
    if (!error && access(cache->data.data, F_OK) != 0 && access(cache->usage.data, F_OK) != 0)
        error = errno == ENOENT ? FAULT_ABSENT : errno;
    return error ? error : writer_open(self, cache, FOLDER_WRITE);
}

bool store_prune(store *self, const store_policy *policy, reason *why)
{
    writer one;
    int error = open_existing(&one, self);
    if (!error)
        error = writer_replace_file(&one, policy);
    return writer_close(&one, error == FAULT_ABSENT ? 0 : error, "rewrite", why);
}

bool store_destroy(store *self, reason *why)
{
    writer one;
    int error = open_existing(&one, self);
    if (!error && store_read(self, NULL, NULL) == FAULT_NEWER)
        error = FAULT_NEWER;
    const char *paths[] = {self->replacement.data, self->usage.data, self->data.data};
    for (size_t i = 0; !error && i < LENGTH(paths); i++)
        if (unlink(paths[i]) != 0 && errno != ENOENT)
            error = errno;
    return writer_close(&one, error == FAULT_ABSENT ? 0 : error, "remove", why);
}
