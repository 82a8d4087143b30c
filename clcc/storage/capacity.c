#include "storage/capacity.h"

#include "base/quantity.h"
#include "cli/command.h"

bool capacity_kept(const clcache *cache, digest key)
{
    for (size_t i = 0; cache_store_at(cache, i); i++)
        if (store_has(cache_store_at(cache, i), key))
            return true;
    return false;
}

int capacity_check(const clcache *cache, const digest_list *keys, const char *origin)
{
    table seen = {0};
    size_t lost = 0;
    EACH (key, *keys) {
        lost += !table_get(&seen, digest_span(key), NULL) && !capacity_kept(cache, *key);
        table_set(&seen, digest_span(key), 0);
    }
    size_t total = seen.count;
    table_free(&seen);
    if (lost == 0)
        return EXIT_DONE;
    return complain(
        EXIT_UNAVAILABLE,
        "only %zu of the %zu entries that were %s fit the cache's size limit of %s; raise CLCACHE_MAX_SIZE",
        total - lost, total, origin, size_text(store_max_size(cache->local)).text);
}
