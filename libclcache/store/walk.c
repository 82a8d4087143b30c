/* Going through all items: to list, to measure and to verify them. */
#include "base/clock.h"
#include "base/lock.h"
#include "store/bundle.h"
#include "store/fault.h"
#include "store/usage.h"

#include <errno.h>

enum { BATCH_SIZE = 1 << 20 };

/* A visitor returns this to end a walk early. It differs from every error code. */
enum { STOP = -2 };

typedef struct {
    item_head head;
    size_t offset;
    bool sound;
} copied_item;

/* The state of a walk. Items are copied out one batch at a time, each batch from a new snapshot, so that no
 * lock is held while they are visited. */
typedef struct {
    bool (*each)(void *user, const store_item *item);
    void (*verify)(void *user, digest key, const store_item *item);
    void *user;
    buffer usage;
    uint64_t damaged; /* the number of damaged items */
    int damage;       /* the error for damage to the file itself, or 0 */
    btree *snapshot;
    digest next;
    bool ended;
    LIST(copied_item) items;
    buffer values;
} listing;

/* Adds 1 to a key. Returns false when it overflows. */
static bool advance(digest *key)
{
    size_t bytes = sizeof key->bytes;
    while (bytes > 0 && ++key->bytes[bytes - 1] == 0)
        bytes--;
    return bytes > 0;
}

static int copy_item(void *user, const item_head *head, bool sound)
{
    listing *self = user;
    copied_item *item = APPEND(self->items, (copied_item){*head, self->values.size, false});
    if (!item || !sound)
        return item ? 0 : ENOMEM;
    int error = records_read(self->snapshot, head, &self->values);
    if (error && error != FAULT_ITEM && !fault_is_file_damage(error))
        return error;
    item->sound = !error;
    self->damage = fault_is_file_damage(error) ? error : self->damage;
    self->next = head->key;
    self->ended = !advance(&self->next);
    size_t copied = self->items.count * sizeof(copied_item) + self->values.size;
    return self->ended || copied >= BATCH_SIZE ? STOP : 0;
}

static int copy_batch(btree *snapshot, void *user)
{
    listing *self = user;
    self->snapshot = snapshot;
    int error = records_each(snapshot, self->next, copy_item, self, &self->damage);
    self->ended |= !error;
    return error == STOP ? 0 : error;
}

static int visit_batch(listing *self)
{
    EACH (each, self->items) {
        const item_head *head = &each->head;
        span value = {buffer_text(&self->values) + each->offset, each->sound ? (size_t)head->size : 0};
        int64_t last_used = (int64_t)(usage_last(buffer_span(&self->usage), head) / SECOND);
        store_item item = {head->key, value, head->keep, last_used};
        self->damaged += !each->sound;
        if (self->verify)
            self->verify(self->user, head->key, each->sound ? &item : NULL);
        if (each->sound && self->each && !self->each(self->user, &item))
            return STOP;
    }
    self->items.count = 0;
    buffer_truncate(&self->values, 0);
    return 0;
}

static int check_bundle(store *self)
{
    btree_file file;
    int error = store_open_data(self, &file);
    if (!error)
        error = bundle_check_content(file);
    lock_close(file.descriptor);
    return error;
}

/* Visits all items. Damage to a cache's file does not stop the walk, and is reported at the end. A bundle's
 * checksum is checked first, so nothing from a damaged bundle is visited. */
static int list(store *self, listing *all)
{
    int error = self->bundle ? check_bundle(self) : 0;
    usage_load(self, &all->usage);
    while (!error && !all->ended) {
        error = store_read(self, copy_batch, all);
        if (!error)
            error = visit_batch(all);
    }
    buffer_free(&all->usage);
    LIST_FREE(all->items);
    buffer_free(&all->values);
    return error == STOP ? 0 : error && error != FAULT_ABSENT ? error : all->damage;
}

static bool report_reading(store *self, int error, reason *why)
{
    bool sound = fault_report(error, "read", store_path(self), why);
    if (why && !self->bundle && fault_is_file_damage(error))
        reason_set(why, "%s; \"clcc verify --repair\" repairs it", why->text);
    return sound;
}

bool store_each(store *self, bool (*visit)(void *user, const store_item *item), void *user, reason *why)
{
    listing items = {.each = visit, .user = user};
    bool read = report_reading(self, list(self, &items), why);
    if (read && items.damaged > 0)
        reason_set(why, "%s has damaged entries, which were skipped", store_path(self));
    return read;
}

static int audit(btree *snapshot, void *unused)
{
    (void)unused;
    return view_audit(snapshot);
}

store_health store_verify(store *self, void (*visit)(void *user, digest key, const store_item *item),
                          void *user, reason *why)
{
    listing items = {.verify = visit, .user = user};
    int error = list(self, &items);
    if (!error && items.damaged > 0) {
        reason_set(why, "%s has damaged entries", store_path(self));
        return STORE_DAMAGED;
    }
    if (!error && !self->bundle)
        error = store_read(self, audit, NULL);
    if (error == FAULT_ABSENT || fault_report(error, "read", store_path(self), why))
        return STORE_SOUND;
    return fault_is_file_damage(error) || error == MDB_VERSION_MISMATCH ? STORE_DAMAGED : STORE_UNAVAILABLE;
}

static int add_head(void *user, const item_head *head, bool sound)
{
    store_totals *totals = user;
    totals->items += sound;
    totals->pinned += head->keep == STORE_PINNED;
    totals->bytes += head->size;
    return 0;
}

static int add_heads(btree *snapshot, void *totals)
{
    return records_each(snapshot, (digest){{0}}, add_head, totals, NULL);
}

bool store_measure(store *self, store_totals *totals, reason *why)
{
    *totals = (store_totals){.disk_bytes = store_disk_size(self)};
    int error = store_read(self, add_heads, totals);
    buffer usage = {0};
    usage_load(self, &usage);
    usage_add_counters(buffer_span(&usage), totals);
    buffer_free(&usage);
    return error == FAULT_ABSENT || report_reading(self, error, why);
}
