#include "base/list.h"

#include <stdint.h>
#include <string.h>

/* All lists have this layout. C's aliasing rules forbid reading another list through this type, so the
 * functions work on a copy. */
typedef LIST(char) any_list;

enum { SPARE_ITEMS = 3 };

static bool make_room(any_list *self, size_t item_size, size_t count)
{
    if (count > SIZE_MAX / 4 / item_size - self->count)
        return false;
    size_t needed = self->count + count;
    if (self->items && needed <= self->capacity)
        return true;
    size_t capacity = needed >= 2 * self->capacity ? needed + SPARE_ITEMS : 2 * self->capacity;
    char *items = realloc(self->items, capacity * item_size);
    if (!items)
        return false;
    self->items = items;
    self->capacity = capacity;
    return true;
}

void *list_add(void *list, size_t item_size, const void *items, size_t count)
{
    any_list self;
    memcpy(&self, list, sizeof self);
    self.failed = self.failed || !make_room(&self, item_size, count);
    char *room = NULL;
    if (!self.failed) {
        room = self.items + self.count * item_size;
        self.count += count;
        if (items)
            memcpy(room, items, count * item_size);
        else
            memset(room, 0, count * item_size);
    }
    memcpy(list, &self, sizeof self);
    return room;
}

void list_sort(void *list, size_t item_size, int (*compare)(const void *, const void *))
{
    any_list self;
    memcpy(&self, list, sizeof self);
    if (self.count > 0)
        qsort(self.items, self.count, item_size, compare);
}
