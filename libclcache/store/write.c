/* Storing in a cache, with the eviction and the healing that this may take. */
#include "base/clock.h"
#include "base/lock.h"
#include "store/census.h"
#include "store/fault.h"
#include "store/usage.h"
#include "store/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

/* What LMDB's headers and its list of free pages may add to the smallest cache. */
enum { OVERHEAD = 256 << 10 };

/* The largest file that an application copies just to store one more item. */
enum { LARGEST_MOVE = 256 << 20 };

/* The changes in one commit of an eviction. Its view holds about a page in memory for each. */
enum { EVICTION_STEP = DATABASE_MAX_SAFE_CHANGES / 4 };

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

typedef struct {
    store *store;
    const store_item *items;
    size_t count;
    uint64_t cost;
    uint64_t cap;
    census ages;
    bool crowded;
    size_t evicted;         /* by earlier commits, of the heads in `ages` */
    size_t reached;         /* the same, with the commit in progress */
    item_head_list retired; /* the pinned values that the items replace */
} batch;

static int count_head(void *ages, const item_head *head, bool sound)
{
    return sound ? census_add(ages, head) : FAULT_ITEM;
}

/* The items that a batch replaces count too, since their pages are not free until after its commit. */
static int survey(btree *snapshot, void *user)
{
    batch *self = user;
    self->crowded = btree_used_size(snapshot, &snapshot->latest.main) + self->cost > self->cap;
    if (!self->crowded)
        return 0;
    usage_load(self->store, &self->ages.usage);
    int error = records_each(snapshot, (digest){{0}}, count_head, &self->ages, NULL);
    census_sort(&self->ages);
    return error;
}

/* Frees a little more than is needed, so that few writes pay for a census. */
static int evict(database *db, void *user)
{
    batch *self = user;
    int error = 0;
    self->reached = self->evicted;
    for (; !error; self->reached++) {
        self->crowded = self->reached < self->ages.heads.count &&
                        database_size(db) + self->cost > self->cap - self->cap / 32;
        if (!self->crowded || db->changes >= EVICTION_STEP)
            break;
        const item_head *oldest = &self->ages.heads.items[self->reached];
        error = records_remove(db, oldest);
    }
    return error;
}

static int insert(database *db, void *user)
{
    batch *self = user;
    int error = 0;
    uint64_t now = clock_wall();
    self->retired.count = 0;
    for (size_t i = 0; !error && i < self->count; i++) {
        const store_item *item = &self->items[i];
        item_head old;
        error = records_find(&db->before, item->key, &old);
        if (!error && old.keep == STORE_PINNED)
            APPEND(self->retired, old);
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
    int error = store_read(self->store, survey, work);
    if (!error && work->crowded && work->ages.pinned_cost + work->cost > work->cap)
        return FAULT_OVER_CAP;
    for (; !error && work->crowded; work->evicted = work->reached)
        error = writer_commit(self, 0, evict, work);
    return error;
}

static int store_batch(writer *self, batch work)
{
    int error = make_room(self, &work);
    census_free(&work.ages);
    /* LMDB reuses pages only from the second commit after the one that freed them. */
    if (!error && file_size(self) + work.cost > work.cap + work.cap / 16)
        error = writer_commit(self, 0, change_nothing, NULL);
    if (!error)
        error = writer_commit(self, work.cost, insert, &work);
    if (!error && work.retired.count > 0)
        usage_retire(self->store, work.retired.items, work.retired.count);
    LIST_FREE(work.retired);
    return error;
}

static int store_or_heal(writer *self, const batch *work)
{
    const store_policy all_that_fits = {.max_size = work->cap - work->cost};
    int error = store_read(self->store, NULL, NULL);
    /* A file is this large only after its cap was lowered. */
    if (!error && file_size(self) > work->cap + work->cap / 4 + OVERHEAD)
        error = writer_replace_file(self, &all_that_fits);
    else if (!error)
        unlink(self->store->draft.data); /* from a process that was killed */
    if (!error)
        error = store_batch(self, *work);

    /* A stopped reader holds up every commit, but only to the file that it has open. */
    bool movable = error == FAULT_BUSY && file_size(self) < LARGEST_MOVE;
    if (!movable && error != FAULT_ITEM && error != FAULT_ABSENT && !fault_spoils_file(error))
        return error;
    error = writer_replace_file(self, &all_that_fits);
    /* Else every later write would search the damaged file again, and fail again. */
    if (!movable && fault_is_full_disk(error))
        error = writer_replace_file(self, &(store_policy){.max_size = 0});
    /* A full disk leaves the new file empty. */
    if (!error && file_size(self) == 0)
        error = writer_commit(self, 0, change_nothing, NULL);
    return error ? error : store_batch(self, *work);
}

static int put_items(writer *self, const store_item *items, size_t count)
{
    batch work = {self->store, items, count, .cap = self->store->max_size};
    bool any_pinned = false;
    for (size_t i = 0; i < count; i++) {
        work.cost += store_cost(items[i].value.size);
        any_pinned |= items[i].keep == STORE_PINNED;
    }
    int error = work.cost > work.cap ? FAULT_OVER_CAP : store_or_heal(self, &work);
    /* A power cut may take the last commit, but not one that no source can make again. */
    return !error && any_pinned && fdatasync(self->file.descriptor) != 0 ? errno : error;
}

bool store_put_all(store *self, const store_item *items, size_t count, reason *why)
{
    writer one;
    int error = writer_open(&one, self, FOLDER_MAKE);
    return writer_close(&one, error ? error : put_items(&one, items, count), "write", why);
}

bool store_update_all(store *self, const store_item *items, size_t count,
                      bool (*change)(void *user, size_t index, span current, buffer *replacement), void *user,
                      reason *why)
{
    LIST(store_item) changed = {0}; /* These own their values. */
    writer one;
    int error = writer_open(&one, self, FOLDER_MAKE);
    for (size_t i = 0; !error && i < count; i++) {
        buffer current = {0};
        buffer replacement = {0};
        item_head head;
        error = store_peek(self, items[i].key, &head, &current);
        if (error == FAULT_ABSENT || error == FAULT_ITEM || fault_spoils_file(error))
            error = 0;
        if (!error && change(user, i, buffer_span(&current), &replacement)) {
            store_keep keep = head.keep == STORE_PINNED ? STORE_PINNED : items[i].keep;
            store_item item = {items[i].key, {replacement.data, replacement.size}, keep, 0};
            if (!replacement.failed && APPEND(changed, item))
                replacement = (buffer){0};
            else
                error = ENOMEM;
        }
        buffer_free(&current);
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
    return error == FAULT_ABSENT || fault_spoils_file(error) ||
           fault_report(error, "write", store_path(self), why);
}
