/* cut_binary KEY: stores the entry again with only half of its binary. Its checksum is then right, so only a
 * driver can notice the damage. */
#include "cache/cache.h"
#include "cli/command.h"

#include <string.h>

static const char *wanted;

static bool cut(void *local, const store_item *item)
{
    entry stored;
    if (strcmp(digest_to_hex(item->key).text, wanted) != 0 || !entry_read(item->value, &stored))
        return true;
    stored.binary.size /= 2;
    buffer value = {0};
    entry_write(&stored, &value);
    if (store_put(local, item->key, buffer_span(&value), item->keep, NULL))
        wanted = NULL;
    buffer_free(&value);
    return false;
}

int main(int argc, char **argv)
{
    wanted = argv[argc - 1];
    clcache *cache = command_open_cache();
    store_each(cache->local, cut, cache->local, NULL);
    clcache_close(cache);
    return wanted != NULL;
}
