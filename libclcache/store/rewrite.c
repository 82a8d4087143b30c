/* Replacing a cache's file, to heal or to shrink it. */
#include "base/lock.h"
#include "base/scratch.h"
#include "store/census.h"
#include "store/draft.h"
#include "store/fault.h"
#include "store/salvage.h"
#include "store/usage.h"
#include "store/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* On a full disk, how much is copied before its old place is given back. */
enum { MOVE_STEP = 64 << 10 };

typedef struct {
    writer *writer;
    const store_policy *policy;
    salvage old;
    census ages;
    uint64_t since; /* evictable items last used before this go */
    draft draft;
} rewrite;

static bool is_wanted(const rewrite *self, const item_head *head)
{
    return !self->policy->unwanted || !table_get(self->policy->unwanted, digest_span(&head->key), NULL);
}

static bool is_kept(const rewrite *self, const item_head *head)
{
    return is_wanted(self, head) &&
           (head->keep == STORE_PINNED || usage_last(buffer_span(&self->ages.usage), head) >= self->since);
}

static int choose_items(rewrite *self)
{
    const store_policy *policy = self->policy;
    usage_load(self->writer->store, &self->ages.usage);
    int error = salvage_open(&self->old, self->writer->file.descriptor, buffer_span(&self->ages.usage));
    if (error == MDB_VERSION_MISMATCH && policy->repair)
        error = 0;
    EACH (head, self->old.heads)
        if (!error && is_wanted(self, head))
            error = census_add(&self->ages, head);
    census_sort(&self->ages);

    self->since = policy->used_since > 0 ? (uint64_t)policy->used_since * 1000000000 : 0;
    uint64_t cost = self->ages.pinned_cost;
    for (size_t i = self->ages.heads.count; i-- > 0;) {
        const item_head *head = &self->ages.heads.items[i];
        cost += store_cost(head->size);
        if (cost > policy->max_size && head->time >= self->since)
            self->since = head->time + 1;
    }
    if (policy->max_size == 0)
        self->since = UINT64_MAX;
    return error;
}

/* Gives an evictable item's pages back to the file system, which makes it a miss in the old file. Its
 * checksum first shows that the pages are really its own. Returns whether there were any. */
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

/* With `moving`, evictable items leave the old file as they reach the new one. */
static int copy_kept(rewrite *self, bool moving)
{
    const item_head *heads = self->old.heads.items;
    buffer value = {0};
    int error = 0;
    for (size_t i = 0, moved = 0; !error && i < self->old.heads.count; i++) {
        if (!is_kept(self, &heads[i]))
            continue;
        item_head dated = heads[i];
        dated.time = usage_last(buffer_span(&self->ages.usage), &dated);
        buffer_truncate(&value, 0);
        error = salvage_read(&self->old, &dated, &value);
        error = error == FAULT_ITEM ? 0
                : error             ? error
                                    : draft_add(&self->draft, &dated, buffer_span(&value));
        if (error || !moving || (self->draft.values.size > 0 && self->draft.values.size < MOVE_STEP))
            continue;
        for (error = draft_flush(&self->draft); !error && moved <= i; moved++)
            punch_out(self, &heads[moved]);
    }
    buffer_free(&value);
    return error ? error : draft_flush(&self->draft);
}

/* Without room for both files, the room comes from the items that go anyway. Pinned ones are never at risk.
 */
static int copy_on_full_disk(rewrite *self, int error)
{
    database_file file = self->draft.file;
    draft_free(&self->draft);
    self->draft = (draft){.file = file};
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
                                      (scratch_needs){.room = 2 * self->ages.pinned_cost});
    return made_room ? copy_kept(self, true) : error;
}

int writer_replace_file(writer *self, const store_policy *policy)
{
    rewrite next = {self, policy, .draft.file = {self->store->draft.data, -1}};
    database_file *file = &next.draft.file;
    struct stat status;
    unlink(file->path);
    int error = choose_items(&next);
    if (!error)
        error = folder_open_file(&self->folder, file->path, O_RDWR | O_CREAT | O_EXCL, &file->descriptor,
                                 &status);
    if (!error)
        error = database_lock(*file, 0);
    if (!error && fault_is_full_disk(error = copy_kept(&next, false)))
        error = copy_on_full_disk(&next, error);
    if (!error)
        error = draft_publish(&next.draft, self->file.path);
    if (error) {
        unlink(file->path);
        lock_close(file->descriptor);
    } else {
        lock_close(self->file.descriptor);
        self->file.descriptor = file->descriptor;
        usage_forget_times(self->store);
    }
    draft_free(&next.draft);
    census_free(&next.ages);
    salvage_close(&next.old);
    return error;
}

/* Upkeep makes no cache where there is none. */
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
    const char *paths[] = {self->draft.data, self->usage.data, self->data.data};
    for (size_t i = 0; !error && i < LENGTH(paths); i++)
        if (unlink(paths[i]) != 0 && errno != ENOENT)
            error = errno;
    return writer_close(&one, error == FAULT_ABSENT ? 0 : error, "remove", why);
}
