#include "store_items.h"

#include "base/file.h"

#include <string.h>

digest numbered_key(uint32_t number)
{
    return digest_of((span){(const char *)&number, sizeof number});
}

span numbered_value(uint32_t number, size_t size)
{
    static char bytes[2 * MB];
    static uint64_t seed;
    if (seed == 0)
        for (size_t i = 0; i < sizeof bytes; i++)
            bytes[i] = (char)random_below(&seed, 256);
    return (span){bytes + number * 104729 % MB, size};
}

void put_numbered(store *cache, uint32_t number, size_t size, store_keep keep)
{
    reason why;
    if (!store_put(cache, numbered_key(number), numbered_value(number, size), keep, &why))
        fail_msg("%s", why.text);
}

bool has_numbered(store *cache, uint32_t number, size_t size)
{
    buffer value = {0};
    bool found = store_get(cache, numbered_key(number), &value, NULL);
    assert_true(!found || span_equal(buffer_span(&value), numbered_value(number, size)));
    buffer_free(&value);
    return found;
}

buffer content_of(const char *path)
{
    buffer content = {0};
    assert_int_equal(file_read(path, 64 * MB, &content), 0);
    return content;
}

void ignore_item(void *user, digest key, const store_item *item)
{
    (void)user, (void)key, (void)item;
}

static bool export_item(void *bundle, const store_item *item)
{
    return store_export_add(bundle, item, NULL);
}

buffer export_all(store *from, const char *path)
{
    store_export *bundle = store_export_begin(path, NULL);
    assert_true(bundle && store_each(from, export_item, bundle, NULL) && store_export_finish(bundle, NULL));
    store_export_free(bundle);
    return content_of(path);
}

store_totals measure(store *cache)
{
    store_totals totals;
    assert_true(store_measure(cache, &totals, NULL));
    return totals;
}

void assert_says(const reason *why, const char *part)
{
    if (!strstr(why->text, part))
        fail_msg("\"%s\" lacks \"%s\"", why->text, part);
}
