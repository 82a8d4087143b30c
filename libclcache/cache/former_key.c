#include "cache/former_key.h"

digest cache_key_for(const clcache *cache, const recipe *from, const device_info *device)
{
    digest key = entry_key(from, device);
    if (device->former_identity.size == 0 || cache->mode == CLCACHE_MODE_REFRESH)
        return key;
    digest former_key =
        entry_key(from, &(device_info){.digest = digest_of(buffer_span(&device->former_identity))});
    held_entry former = {0};
    held_entry current = {0};
    bool is_better = cache_lookup(cache, former_key, device, &(digest_list){0}, &former, NULL) &&
                     (!cache_lookup(cache, key, device, &(digest_list){0}, &current, NULL) ||
                      entry_judge(&former.entry, NULL) > entry_judge(&current.entry, NULL));
    buffer_free(&former.value);
    buffer_free(&current.value);
    return is_better ? former_key : key;
}
