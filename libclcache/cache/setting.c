/* The public calls for settings, which are small named values that the size limit never removes. */
#include "cache/cache.h"

#include <string.h>

#define KEY_PREFIX "clcache setting 1:"
#define SETTING_TAG "SET1"

bool setting_key(const char *name, digest *key)
{
    buffer text = {0};
    buffer_format(&text, KEY_PREFIX "%s", name);
    *key = digest_of(buffer_span(&text));
    bool whole = !text.failed;
    buffer_free(&text);
    return whole;
}

int clcache_setting_put(clcache *cache, const char *name, const void *data, size_t size)
{
    if (!name || (!data && size > 0))
        return CLCACHE_INVALID_ARGUMENT;
    if (size > CLCACHE_MAX_SETTING_SIZE)
        return CLCACHE_TOO_LARGE;
    cache = cache_or_default(cache);
    buffer value = {0};
    buffer_add_text(&value, SETTING_TAG);
    put_span(&value, span_of(name));
    put_span(&value, (span){data, size});
    digest key;
    int error = CL_OUT_OF_HOST_MEMORY;
    if (cache && !value.failed && setting_key(name, &key))
        error =
            store_put(cache->local, key, buffer_span(&value), STORE_PINNED, NULL) ? 0 : CLCACHE_NOT_STORED;
    buffer_free(&value);
    return error;
}

static bool read_setting(span value, const char *name, span *data)
{
    reader in = {value, false};
    bool matches = span_is(take_bytes(&in, 4), SETTING_TAG) && span_is(take_span(&in), name);
    *data = take_span(&in);
    return matches && reader_finished(&in);
}

int clcache_setting_get(clcache *cache, const char *name, void *data, size_t *size)
{
    if (!name || !size || (!data && *size > 0))
        return CLCACHE_INVALID_ARGUMENT;
    cache = cache_or_default(cache);
    digest key;
    if (!cache || !setting_key(name, &key))
        return CL_OUT_OF_HOST_MEMORY;
    buffer value = {0};
    int error = CLCACHE_NOT_CACHED;
    for (size_t i = 0; error == CLCACHE_NOT_CACHED && cache_read_at(cache, i, key, VALUE_WHOLE, &value, NULL);
         i++) {
        span found;
        if (!read_setting(buffer_span(&value), name, &found))
            continue;
        error = found.size > *size ? CLCACHE_TOO_LARGE : 0;
        if (!error && found.size > 0)
            memcpy(data, found.data, found.size);
        *size = found.size;
    }
    buffer_free(&value);
    return error;
}
