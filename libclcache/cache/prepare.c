/* NVIDIA's driver compiles kernels of its own while it creates a context. This saves them from a worker, and
 * restores them for an application. They are kept as a setting, so that bundles carry them. */
#include "cache/cache.h"
#include "driver/identify.h"

#include <stdio.h>

typedef struct {
    char text[64];
} setting_name;

static setting_name name_for(const device_info *device)
{
    setting_name name;
    snprintf(name.text, sizeof name.text, "driver start 1 %s", digest_to_hex(device->digest).text);
    return name;
}

digest cache_start_key(const device_info *device)
{
    digest key;
    setting_key(name_for(device).text, &key);
    return key;
}

void cache_save_start(clcache *cache, const device_info *device, span saved)
{
    size_t size = 0;
    if (saved.size > 0 &&
        clcache_setting_get(cache, name_for(device).text, NULL, &size) == CLCACHE_NOT_CACHED)
        clcache_setting_put(cache, name_for(device).text, saved.data, saved.size);
}

int clcache_prepare(clcache *cache, cl_device_id device)
{
    device_info aim;
    buffer saved = {0};
    size_t size = CLCACHE_MAX_SETTING_SIZE;
    int error = device_identify(device, &aim);
    if (!error && aim.driver->restore_start && buffer_extend(&saved, size) &&
        clcache_setting_get(cache, name_for(&aim).text, saved.data, &size) == 0)
        aim.driver->restore_start((span){saved.data, size});
    buffer_free(&saved);
    device_info_free(&aim);
    return error;
}
