#include "base/table.h"

#include <stdlib.h>
#include <string.h>

struct table_slot {
    digest key;
    size_t value;
    bool used;
};

/* Returns the key's slot, or the free slot where it belongs. */
static struct table_slot *find(const table *map, digest key)
{
    size_t at;
    memcpy(&at, key.bytes, sizeof at);
    for (;; at++) {
        struct table_slot *slot = &map->slots[at & (map->capacity - 1)];
        if (!slot->used || digest_equal(slot->key, key))
            return slot;
    }
}

bool table_get(const table *map, span key, size_t *value)
{
    if (!map->slots)
        return false;
    const struct table_slot *slot = find(map, digest_of(key));
    if (slot->used && value)
        *value = slot->value;
    return slot->used;
}

static bool grow(table *map)
{
    table larger = *map;
    larger.capacity = map->slots ? 2 * map->capacity : 16;
    larger.slots = calloc(larger.capacity, sizeof *larger.slots);
    if (!larger.slots)
        return false;
    for (size_t i = 0; map->slots && i < map->capacity; i++)
        if (map->slots[i].used)
            *find(&larger, map->slots[i].key) = map->slots[i];
    free(map->slots);
    *map = larger;
    return true;
}

void table_set(table *map, span key, size_t value)
{
    if ((!map->slots || 2 * map->count >= map->capacity) && !grow(map)) {
        map->failed = true;
        return;
    }
    digest hashed = digest_of(key);
    struct table_slot *slot = find(map, hashed);
    map->count += !slot->used;
    *slot = (struct table_slot){hashed, value, true};
}

void table_free(table *map)
{
    free(map->slots);
    *map = (table){0};
}
