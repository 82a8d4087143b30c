/* Storing items in a cache, which may first have to evict others or repair the file. */
#include "base/clock.h"
#include "base/lock.h"
#include "store/fault.h"
#include "store/lru.h"
#include "store/usage.h"
#include "store/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

/* LMDB's headers and its list of free pages may add this much to a file, however low the size limit is. */
enum { OVERHEAD = 256 << 10 };

/* An application copies a file up to this size to get past a stopped reader. With a larger one, the write
 * fails. */
enum { LARGEST_COPY = 256 << 20 };

/* An eviction commits after this many changes, because its view keeps about one page in memory for each. */
enum { EVICTION_STEP = DATABASE_MAX_SAFE_CHANGES / 4 };

/* Rewrites the format record, for a commit that changes no item. */
static int change_nothing(database *db, void *unused)
{
    (void)unused;
    return records_write_format(db);
}

static uint64_t file_size(const writer *self)
{
    struct stat file;
    return fstat(self->file.descriptor, &file) == 0 ? (uint64_t)file.st_size : 0;
}

/* The items to be stored in one commit, and the state of the eviction that makes room for them. */
typedef struct {
    store *store;
    const store_item *items;
    size_t count;
    uint64_t cost; /* the sum of store_cost() over the items */
    uint64_t max_size;
    lru_list lru;
    bool must_evict;
    size_t evicted;          /* how many of the heads in `lru` earlier commits have removed */
    size_t reached;          /* the same, counting the commit in progress too */
    item_head_list replaced; /* the pinned items that the batch replaces */
} batch;

static int add_to_lru(void *lru, const item_head *head, bool sound)
{
    return sound ? lru_add(lru, head) : FAULT_ITEM;
}

/* Finds out whether the batch fits, and if not, lists the items by their last use. The items that the batch
 * replaces count as taking room, since their pages are not free until after its commit. */
static int plan_eviction(btree *snapshot, void *user)
{
    batch *self = user;
    self->must_evict = btree_used_size(snapshot, &snapshot->latest.main) + self->cost > self->max_size;
    if (!self->must_evict)
        return 0;
    usage_load(self->store, &self->lru.usage);
    int error = records_each(snapshot, (digest){{0}}, add_to_lru, &self->lru, NULL);
    lru_sort(&self->lru);
    return error;
}

/* Evicts a little more than is needed, so that few writes have to list all items. */
static int evict(database *db, void *user)
{
    batch *self = user;
    int error = 0;
    self->reached = self->evicted;
    for (; !error; self->reached++) {
        self->must_evict = self->reached < self->lru.heads.count &&
                           database_size(db) + self->cost > self->max_size - self->max_size / 32;
        if (!self->must_evict || db->changes >= EVICTION_STEP)
            break;
        const item_head *oldest = &self->lru.heads.items[self->reached];
        error = records_remove(db, oldest);
    }
    return error;
}

static int insert(database *db, void *user)
{
    batch *self = user;
    int error = 0;
    uint64_t now = clock_wall();
    self->replaced.count = 0;
    for (size_t i = 0; !error && i < self->count; i++) {
        const store_item *item = &self->items[i];
        item_head old;
        error = records_find(&db->before, item->key, &old);
        if (!error && old.keep == STORE_PINNED)
            APPEND(self->replaced, old);
        if (!error)
            error = records_remove(db, &old);
        if (!error || error == FAULT_ABSENT)
            error =
                records_add(db, records_describe(item->key, item->value, item->keep, now + i), item->value);
    }
    return error;
}

static int make_room(writer *self, batch *work)
{
    int error = writer_read(self, plan_eviction, work);
    if (!error && work->must_evict && work->lru.pinned_cost + work->cost > work->max_size)
        return FAULT_OVER_LIMIT;
    for (; !error && work->must_evict; work->evicted = work->reached)
        error = writer_commit(self, 0, evict, work);
    return error;
}

static int store_batch(writer *self, batch work)
{
    int error = make_room(self, &work);
    lru_free(&work.lru);
    /* LMDB reuses a freed page only in the second commit after the one that freed it. An extra commit lets
     * the batch use the evicted items' pages, in place of growing the file. */
    if (!error && file_size(self) + work.cost > work.max_size + work.max_size / 16)
        error = writer_commit(self, 0, change_nothing, NULL);
    if (!error)
        error = writer_commit(self, work.cost, insert, &work);
    if (!error && work.replaced.count > 0)
        usage_mark_replaced(self->store, work.replaced.items, work.replaced.count);
    LIST_FREE(work.replaced);
    return error;
}

static int store_or_repair(writer *self, const batch *work)
{
    const store_policy all_that_fits = {.max_size = work->max_size - work->cost};
    int error = writer_read(self, NULL, NULL);
    /* A file is this large only after the size limit was lowered, and only a rewrite makes it smaller. */
    if (!error && file_size(self) > work->max_size + work->max_size / 4 + OVERHEAD)
        error = writer_replace_file(self, &all_that_fits);
    else if (!error)
        unlink(self->store->replacement.data); /* A killed process may have left it. */
    if (!error)
        error = store_batch(self, *work);

    /* A stopped reader blocks every commit to the file that it has open, but not those to a new file. */
    bool can_leave_reader = error == FAULT_BUSY && file_size(self) < LARGEST_COPY;
    if (!can_leave_reader && error != FAULT_ITEM && error != FAULT_ABSENT && !fault_is_file_damage(error))
        return error;
    error = writer_replace_file(self, &all_that_fits);
    /* If the disk has no room for the repaired file, only the pinned items are kept. Otherwise every later
     * write would search the damaged file again, and fail again. */
    if (!can_leave_reader && fault_is_full_disk(error))
        error = writer_replace_file(self, &(store_policy){.max_size = 0});
    /* On a full disk the new file may have been left empty, without a format record. */
    if (!error && file_size(self) == 0)
        error = writer_commit(self, 0, change_nothing, NULL);
    return error ? error : store_batch(self, *work);
}

static int put_items(writer *self, const store_item *items, size_t count)
{
    batch work = {self->store, items, count, .max_size = self->store->max_size};
    bool any_pinned = false;
    for (size_t i = 0; i < count; i++) {
        work.cost += store_cost(items[i].value.size);
        any_pinned |= items[i].keep == STORE_PINNED;
    }
    int error = work.cost > work.max_size ? FAULT_OVER_LIMIT : store_or_repair(self, &work);
    /* A power cut may lose the last commit. That is not acceptable for a pinned item, which cannot be
     * rebuilt. */
    return !error && any_pinned && fdatasync(self->file.descriptor) != 0 ? errno : error;
}

bool store_put_all(store *self, const store_item *items, size_t count, reason *why)
{
    writer one;
    int error = writer_open(&one, self, FOLDER_MAKE);
    return writer_close(&one, error ? error : put_items(&one, items, count), "write", why);
}

typedef struct {
    digest key;
    item_head head;
    buffer value;
} current_item;

static int read_current(btree *snapshot, void *user)
{
    current_item *item = user;
    int error = records_find(snapshot, item->key, &item->head);
    return error ? error : records_read(snapshot, &item->head, &item->value);
}

bool store_update_all(store *self, const store_item *items, size_t count,
                      bool (*change)(void *user, size_t index, span current, buffer *replacement), void *user,
                      reason *why)
{
    LIST(store_item) changed = {0}; /* These own their values. */
    writer one;
    int error = writer_open(&one, self, FOLDER_MAKE);
    for (size_t i = 0; !error && i < count; i++) {
        current_item current = {.key = items[i].key};
        buffer replacement = {0};
        error = writer_read(&one, read_current, &current);
        if (error == FAULT_ABSENT || error == FAULT_ITEM || fault_is_file_damage(error))
            error = 0;
        if (!error && change(user, i, buffer_span(&current.value), &replacement)) {
            store_keep keep = current.head.keep == STORE_PINNED ? STORE_PINNED : items[i].keep;
            store_item item = {items[i].key, {replacement.data, replacement.size}, keep, 0};
            if (!replacement.failed && APPEND(changed, item))
                replacement = (buffer){0};
            else
                error = ENOMEM;
        }
        buffer_free(&current.value);
        buffer_free(&replacement);
    }
    if (!error && changed.count > 0)
        error = put_items(&one, changed.items, changed.count);
    EACH (item, changed)
        free((void *)item->value.data);
    LIST_FREE(changed);
    return writer_close(&one, error, "write", why);
}

typedef struct {
    bool (*change)(void *user, span current, buffer *replacement);
    void *user;
} single_change;

static bool change_single(void *user, size_t index, span current, buffer *replacement)
{
    (void)index;
    const single_change *only = user;
    return only->change(only->user, current, replacement);
}

bool store_update(store *self, digest key, bool (*change)(void *user, span current, buffer *replacement),
                  void *user, store_keep keep, reason *why)
{
    return store_update_all(self, &(store_item){.key = key, .keep = keep}, 1, change_single,
                            &(single_change){change, user}, why);
}

bool store_put(store *self, digest key, span value, store_keep keep, reason *why)
{
    return store_put_all(self, &(store_item){.key = key, .value = value, .keep = keep}, 1, why);
}

bool store_writable(store *self, reason *why)
{
    struct stat folder;
    struct stat file;
    int descriptor = -1;
    int error = store_check_folder(self, FOLDER_MAKE, &folder);
    if (!error)
        error = folder_open_file(&folder, self->data.data, O_RDWR | O_CREAT, &descriptor, &file);
    lock_close(descriptor);
    if (!error)
        error = store_read(self, NULL, NULL);
    return error == FAULT_ABSENT || fault_is_file_damage(error) ||
           fault_report(error, "write", store_path(self), why);
}
