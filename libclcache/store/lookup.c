/* Looking up one key in a store. */
#include "store/fault.h"
#include "store/usage.h"

typedef struct {
    digest key;
    item_head head;
    buffer *value;
    int (*read)(btree *snapshot, const item_head *head, buffer *value); /* NULL to find only the head */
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

bool store_get_front(store *self, digest key, buffer *value, reason *why)
{
    return get(self, (lookup){key, .value = value, .read = records_read_front}, why);
}

bool store_has(store *self, digest key)
{
    return store_read(self, look_up, &(lookup){.key = key}) == 0;
}
