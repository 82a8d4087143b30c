/* Adds to entries the code that a driver made for an application's real launches. */
#include "cache/cache.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* A list that only grows at its head, so that it needs no lock that a fork could leave held. */
struct handed_out {
    struct handed_out *next;
    digest key;
    const driver *owner;
    char place[];
};

void cache_watch(clcache *cache, digest key, const driver *owner, span place)
{
    struct handed_out *head = atomic_load(&cache->handed_out);
    for (const struct handed_out *each = head; each; each = each->next)
        if (digest_equal(each->key, key) && span_is(place, each->place))
            return;
    struct handed_out *added = place.size > 0 ? calloc(1, sizeof *added + place.size + 1) : NULL;
    if (!added)
        return;
    added->key = key;
    added->owner = owner;
    memcpy(added->place, place.data, place.size);
    do
        added->next = head;
    while (!atomic_compare_exchange_weak(&cache->handed_out, &head, added));
}

void cache_forget_watched(clcache *cache)
{
    for (struct handed_out *each = atomic_exchange(&cache->handed_out, NULL), *next; each; each = next) {
        next = each->next;
        free(each);
    }
}

/* True when the entry gained code. */
static bool gather(clcache *cache, const struct handed_out *program, held_entry *found)
{
    if (!cache_find(cache, program->key, NULL, found, NULL))
        return false;
    buffer binary = {0};
    buffer_add_span(&binary, found->entry.binary);
    bool gained = !binary.failed && program->owner->collect(program->place, &binary);
    entry changed = found->entry;
    changed.binary = buffer_span(&binary);
    gained = gained && entry_update(found, changed, program->owner);
    buffer_free(&binary);
    return gained;
}

int clcache_capture(clcache *cache)
{
    cache = cache_or_default(cache);
    if (!cache)
        return CL_OUT_OF_HOST_MEMORY;
    int error = 0;
    for (const struct handed_out *each = atomic_load(&cache->handed_out); each; each = each->next) {
        held_entry found = {0};
        /* Most calls find nothing new, and those take no lock. */
        if (gather(cache, each, &found)) {
            store_claim claim = store_claim_key(cache->local, each->key);
            if (gather(cache, each, &found) &&
                !store_put(cache->local, each->key, buffer_span(&found.value), STORE_EVICTABLE, NULL))
                error = CLCACHE_NOT_STORED;
            store_release(claim);
        }
        buffer_free(&found.value);
    }
    return error;
}
