/* Going through all items: to list, to measure and to verify them. */
#include "base/lock.h"
#include "store/bundle.h"
#include "store/fault.h"
#include "store/usage.h"

#include <errno.h>

enum { BATCH_SIZE = 1 << 20, STOP = -2 };

typedef struct {
    item_head head;
    size_t offset;
    bool sound;
} copied_item;

/* Items are copied out a batch at a time, each batch in a transaction of its own. */
typedef struct {
    const store_walker *walker;
    database *db;
    digest next;
    bool started; /* the file opened */
    bool ended;
    int damage;
    buffer items; /* of copied_item */
    buffer values;
} walk;

/* Adds 1 to the number that the first bytes of a key make; false when it overflows. */
static bool advance(digest *key, size_t bytes)
{
    for (size_t i = bytes; i < sizeof key->bytes; i++)
        key->bytes[i] = 0;
    while (bytes > 0 && ++key->bytes[bytes - 1] == 0)
        bytes--;
    return bytes > 0;
}

static int copy_item(void *user, const item_head *head, bool sound)
{
    walk *self = user;
    if (sound && digest_compare(head->key, self->next) < 0)
        return MDB_CORRUPTED;
    if (sound) {
        self->next = head->key;
        self->ended = !advance(&self->next, sizeof self->next);
        if (self->walker->wanted && !self->walker->wanted(self->walker->user, head))
            return self->ended ? STOP : 0;
    }
    copied_item *item =
        buffer_add(&self->items, &(copied_item){*head, self->values.size, false}, sizeof *item);
    if (!item || !sound)
        return item ? 0 : ENOMEM;
    int error = records_read(self->db, head, &self->values);
    if (error && error != FAULT_ITEM)
        return error;
    item->sound = !error;

    /* A walk passes by the branches that a lookup takes. */
    item_head again;
    if (records_find(self->db, head->key, &again) != 0)
        self->damage = MDB_CORRUPTED;
    return self->ended || self->items.size + self->values.size >= BATCH_SIZE ? STOP : 0;
}

static int copy_batch(database *db, void *user)
{
    walk *self = user;
    self->db = db;
    self->started = true;
    int error = records_each(db, self->next, copy_item, self);
    self->ended |= !error;
    return error == STOP ? 0 : error;
}

static int visit_batch(walk *self)
{
    int error = 0;
    for (size_t i = 0; !error && i < COUNT(copied_item, self->items); i++) {
        const copied_item *item = &ITEMS(copied_item, self->items)[i];
        span value = {buffer_text(&self->values) + item->offset, (size_t)item->head.size};
        error = self->walker->visit(self->walker->user, &item->head, item->sound ? &value : NULL);
    }
    buffer_truncate(&self->items, 0);
    buffer_truncate(&self->values, 0);
    return error;
}

int store_walk(store *self, const store_walker *walker)
{
    walk state = {.walker = walker};
    int error = 0;
    while (!error && !state.ended) {
        digest from = state.next;
        state.started = false;
        error = store_read(self, copy_batch, &state);
        if (state.started && fault_spoils_file(error)) {
            state.damage = error;
            error = 0;
            if (digest_equal(from, state.next)) {
                /* Stuck: try again a little further on. */
                buffer_truncate(&state.items, 0);
                state.ended = !advance(&state.next, 2);
            }
        }
        if (!error)
            error = visit_batch(&state);
    }
    buffer_free(&state.items);
    buffer_free(&state.values);
    return error && error != FAULT_ABSENT ? error : state.damage;
}

typedef struct {
    bool (*each)(void *user, const store_item *item);
    void (*verify)(void *user, digest key, const store_item *item);
    void *user;
    buffer usage;
    uint64_t damaged;
} listing;

static int list_item(void *user, const item_head *head, const span *value)
{
    listing *self = user;
    int64_t last_used = (int64_t)(usage_last(buffer_span(&self->usage), head) / 1000000000);
    store_item item = {head->key, value ? *value : span_of(""), head->keep, last_used};
    self->damaged += !value;
    if (self->verify)
        self->verify(self->user, head->key, value ? &item : NULL);
    return value && self->each && !self->each(self->user, &item) ? STOP : 0;
}

/* A bundle's checksum comes first: whoever reads all of it need not meet any damage. */
static int list(store *self, listing *items)
{
    int descriptor = -1;
    int error = self->bundle ? bundle_open(self->data.data, true, &descriptor) : 0;
    lock_close(descriptor);
    usage_load(self, &items->usage);
    if (!error)
        error = store_walk(self, &(store_walker){NULL, list_item, items});
    buffer_free(&items->usage);
    return error == STOP ? 0 : error;
}

static bool report_reading(store *self, int error, reason *why)
{
    bool sound = fault_report(error, "read", store_path(self), why);
    if (why && !self->bundle && fault_spoils_file(error))
        reason_set(why, "%s; \"clcc verify --repair\" mends it", why->text);
    return sound;
}

bool store_each(store *self, bool (*visit)(void *user, const store_item *item), void *user, reason *why)
{
    listing items = {.each = visit, .user = user};
    bool read = report_reading(self, list(self, &items), why);
    if (read && items.damaged > 0)
        reason_set(why, "%s has damaged entries, which were passed over", store_path(self));
    return read;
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
        error = store_read(self, database_audit, NULL);
    if (error == FAULT_ABSENT || fault_report(error, "read", store_path(self), why))
        return STORE_SOUND;
    return fault_spoils_file(error) || error == MDB_VERSION_MISMATCH ? STORE_DAMAGED : STORE_UNAVAILABLE;
}

static int add_head(void *user, const item_head *head, bool sound)
{
    store_totals *totals = user;
    totals->items += sound;
    totals->pinned += head->keep == STORE_PINNED;
    totals->bytes += head->size;
    return 0;
}

static int add_heads(database *db, void *totals)
{
    return records_each(db, (digest){{0}}, add_head, totals);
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
