/* Changing a cache: storing, evicting, and replacing its file to heal or shrink it. */
#include "base/clock.h"
#include "base/lock.h"
#include "store/draft.h"
#include "store/fault.h"
#include "store/usage.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

/* How long a writer waits for others, in nanoseconds. After a time-out the cause is likely still there. */
#define PATIENCE UINT64_C(10000000000)
#define PATIENCE_WHEN_STALLED UINT64_C(200000000)

/* What LMDB's headers and its list of free pages may add to the smallest cache. */
enum { OVERHEAD = 256 << 10 };

/* The largest file that an application copies just to store one more item. */
enum { LARGEST_MOVE = 256 << 20 };

/* The one process or thread that may change the cache for now. */
typedef struct {
    store *store;
    struct stat folder;
    database_file file;
    uint64_t patience;
} writer;

static int writer_open(writer *self, store *cache, folder_use use)
{
    *self = (writer){.store = cache, .file = {cache->data.data, -1}};
    self->patience = cache->stalled ? PATIENCE_WHEN_STALLED : PATIENCE;
    uint64_t deadline = clock_now() + self->patience;
    int error;
    do {
        struct stat file;
        lock_close(self->file.descriptor);
        self->file.descriptor = -1;
        error = store_check_folder(cache, use, &self->folder);
        if (!error)
            error = folder_open_file(&self->folder, self->file.path, O_RDWR | O_CREAT, &self->file.descriptor,
                                     &file);
        if (!error)
            error = database_lock(self->file, deadline);
    } while (error == FAULT_REPLACED && clock_now() < deadline);
    return error;
}

static bool writer_close(writer *self, int error, const char *action, reason *why)
{
    lock_close(self->file.descriptor);
    self->store->stalled = error == FAULT_BUSY;
    return fault_report(error, action, store_path(self->store), why);
}

static int commit(writer *self, database_work *work, void *user)
{
    return database_write(self->file, false, clock_now() + self->patience, work, user);
}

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

/* ---- Items by age ---- */

typedef struct {
    store *store;
    buffer usage;
    buffer heads; /* of item_head: the evictable ones, least recently used first */
    uint64_t pinned_cost;
    bool damaged;
} census;

static int note_head(void *user, const item_head *head, bool sound)
{
    census *self = user;
    item_head dated = *head;
    dated.time = usage_last(buffer_span(&self->usage), head);
    self->damaged |= !sound;
    if (head->keep == STORE_PINNED)
        self->pinned_cost += store_cost(head->size);
    else if (sound)
        buffer_add(&self->heads, &dated, sizeof dated);
    return self->heads.failed ? ENOMEM : 0;
}

static int by_time(const void *a, const void *b)
{
    uint64_t first = ((const item_head *)a)->time;
    uint64_t second = ((const item_head *)b)->time;
    return (first > second) - (first < second);
}

static int take_census(database *db, void *user)
{
    census *self = user;
    usage_load(self->store, &self->usage);
    int error = records_each(db, (digest){{0}}, note_head, self);
    if (self->heads.size > 0)
        qsort(self->heads.data, COUNT(item_head, self->heads), sizeof(item_head), by_time);
    return error;
}

static void census_free(census *self)
{
    buffer_free(&self->usage);
    buffer_free(&self->heads);
}

/* ---- Replacing the file ---- */

typedef struct {
    draft draft;
    census ages;
    uint64_t since; /* evictable items last used before this go */
    const table *unwanted;
} rewrite;

static bool is_kept(void *user, const item_head *head)
{
    const rewrite *self = user;
    if (self->unwanted && table_get(self->unwanted, digest_span(&head->key), NULL))
        return false;
    return head->keep == STORE_PINNED || usage_last(buffer_span(&self->ages.usage), head) >= self->since;
}

static int keep_item(void *user, const item_head *head, const span *value)
{
    rewrite *self = user;
    item_head dated = *head;
    dated.time = usage_last(buffer_span(&self->ages.usage), head);
    return value ? draft_add(&self->draft, &dated, *value) : 0;
}

static int copy_kept(store *cache, const store_policy *policy, rewrite *self)
{
    int error = store_read(cache, take_census, &self->ages);
    if (error && error != FAULT_ABSENT && !fault_spoils_file(error))
        return error == MDB_VERSION_MISMATCH && policy->repair ? 0 : error;

    self->unwanted = policy->unwanted;
    self->since = policy->used_since > 0 ? (uint64_t)policy->used_since * 1000000000 : 0;
    uint64_t cost = self->ages.pinned_cost;
    for (size_t i = COUNT(item_head, self->ages.heads); i-- > 0;) {
        const item_head *head = &ITEMS(item_head, self->ages.heads)[i];
        cost += store_cost(head->size);
        if (cost > policy->max_size && head->time >= self->since)
            self->since = head->time + 1;
    }
    if (policy->max_size == 0)
        self->since = UINT64_MAX;
    error = store_walk(cache, &(store_walker){is_kept, keep_item, self});
    return fault_spoils_file(error) ? 0 : error;
}

/* Puts a new file in place, and moves the writer over to it. Without a policy the old file is not even read.
 */
static int replace_file(writer *self, const store_policy *policy)
{
    rewrite next = {.draft.file = {self->store->draft.data, -1}, .ages.store = self->store};
    database_file *file = &next.draft.file;
    struct stat status;
    unlink(file->path);
    int error =
        folder_open_file(&self->folder, file->path, O_RDWR | O_CREAT | O_EXCL, &file->descriptor, &status);
    if (!error)
        error = database_lock(*file, 0);
    if (!error && policy)
        error = copy_kept(self->store, policy, &next);
    if (!error)
        error = draft_flush(&next.draft);
    /* With nothing to keep, a full disk is no obstacle: an empty file takes the place and frees the space. */
    bool emptied =
        (error == ENOSPC || error == EDQUOT) && next.draft.count == 0 && ftruncate(file->descriptor, 0) == 0;
    if (!error || emptied)
        error = draft_publish(&next.draft, self->file.path);
    if (error) {
        unlink(file->path);
        lock_close(file->descriptor);
    } else {
        lock_close(self->file.descriptor);
        self->file.descriptor = file->descriptor;
        usage_forget_times(self->store);
        error = emptied ? commit(self, change_nothing, NULL) : 0;
    }
    draft_free(&next.draft);
    census_free(&next.ages);
    return error;
}

/* ---- Storing ---- */

typedef struct {
    const store_item *items;
    size_t count;
    uint64_t cost;
    uint64_t cap;
    census ages;
    bool crowded;
} batch;

/* The items that a batch replaces count too, since their pages are not free until after its commit. */
static int survey(database *db, void *user)
{
    batch *self = user;
    self->crowded = database_size(db) + self->cost > self->cap;
    return self->crowded ? take_census(db, &self->ages) : 0;
}

/* Frees a little more than is needed, so that few writes pay for a census. */
static int evict(database *db, void *user)
{
    const batch *self = user;
    int error = 0;
    for (size_t i = 0; !error && i < COUNT(item_head, self->ages.heads); i++) {
        if (database_size(db) + self->cost <= self->cap - self->cap / 32)
            break;
        error = records_remove(db, &ITEMS(item_head, self->ages.heads)[i]);
    }
    return error;
}

static int insert(database *db, void *user)
{
    const batch *self = user;
    int error = 0;
    uint64_t now = clock_wall();
    for (size_t i = 0; !error && i < self->count; i++) {
        const store_item *item = &self->items[i];
        item_head old;
        error = records_find(db, item->key, &old);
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
    if (error || !work->crowded)
        return error;
    if (work->ages.damaged)
        return FAULT_ITEM;
    if (work->ages.pinned_cost + work->cost > work->cap)
        return FAULT_OVER_CAP;
    return commit(self, evict, work);
}

static int store_batch(writer *self, batch work)
{
    int error = make_room(self, &work);
    census_free(&work.ages);
    /* LMDB reuses pages only from the second commit after the one that freed them. */
    if (!error && file_size(self) + work.cost > work.cap + work.cap / 16)
        error = commit(self, change_nothing, NULL);
    return error ? error : commit(self, insert, &work);
}

static int store_or_heal(writer *self, const batch *work)
{
    const store_policy all_that_fits = {.max_size = work->cap - work->cost};
    int error = store_read(self->store, NULL, NULL);
    /* A file is this large only after its cap was lowered. */
    if (!error && file_size(self) > work->cap + work->cap / 4 + OVERHEAD)
        error = replace_file(self, &all_that_fits);
    else if (!error)
        unlink(self->store->draft.data); /* from a process that was killed */
    if (!error)
        error = store_batch(self, *work);

    /* A stopped reader holds up every commit, but only to the file that it has open. */
    bool movable = error == FAULT_BUSY && file_size(self) < LARGEST_MOVE;
    /* Walking a damaged tree could crash the host, so only a damaged item leaves the others to be saved. */
    if (!movable && error != FAULT_ITEM && error != FAULT_ABSENT && !fault_spoils_file(error))
        return error;
    error = replace_file(self, movable || error == FAULT_ITEM ? &all_that_fits : NULL);
    return error ? error : store_batch(self, *work);
}

static int put_items(writer *self, const store_item *items, size_t count)
{
    batch work = {.items = items, .count = count, .cap = self->store->max_size, .ages.store = self->store};
    for (size_t i = 0; i < count; i++)
        work.cost += store_cost(items[i].value.size);
    return work.cost > work.cap ? FAULT_OVER_CAP : store_or_heal(self, &work);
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
    buffer changed = {0}; /* of store_item, which own their values */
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
            if (!replacement.failed && buffer_add(&changed, &item, sizeof item))
                replacement = (buffer){0};
            else
                error = ENOMEM;
        }
        buffer_free(&current);
        buffer_free(&replacement);
    }
    if (!error && changed.size > 0)
        error = put_items(&one, ITEMS(store_item, changed), COUNT(store_item, changed));
    EACH (store_item, item, changed)
        free((void *)item->value.data);
    buffer_free(&changed);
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

/* ---- Upkeep ---- */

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
        error = replace_file(&one, policy);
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
