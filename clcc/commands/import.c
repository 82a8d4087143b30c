#include "base/quantity.h"
#include "storage/importer.h"
#include "storage/upkeep.h"

#include <stdio.h>

static void add_size(void *user, digest key, const store_item *item)
{
    (void)key;
    *(uint64_t *)user += item ? store_cost(item->value.size) : 0;
}

static int check_bundle(const char *path, uint64_t cap)
{
    store *bundle = must(store_open_bundle(path));
    uint64_t size = 0;
    reason why;
    store_health health = store_verify(bundle, add_size, &size, &why);
    store_close(bundle);
    if (health != STORE_SOUND)
        return complain(EXIT_FAILED, "%s; nothing was imported", why.text);
    if (size > cap)
        return complain(EXIT_UNAVAILABLE,
                        "%s needs %s, and the cache's cap is %s; raise CLCACHE_MAX_SIZE, or use it in place "
                        "with CLCACHE_BUNDLES",
                        path, size_text(size).text, size_text(cap).text);
    return EXIT_DONE;
}

static bool offer(void *user, const store_item *item)
{
    return importer_offer(user, item);
}

static int merge(const char *path, store *local)
{
    store *bundle = must(store_open_bundle(path));
    importer incoming = importer_begin(local);
    reason why;
    bool read = store_each(bundle, offer, &incoming, &why);
    store_close(bundle);
    if (!importer_finish(&incoming))
        return complain(EXIT_UNAVAILABLE, "%s", incoming.why.text);
    if (!read)
        return complain(EXIT_FAILED, "%s", why.text);
    printf("%s: imported %zu; passed over %zu that would not improve the cache\n", path,
           incoming.accepted.stored, incoming.offered - incoming.accepted.stored);
    return EXIT_DONE;
}

static int run(const command *self, int argc, char **argv)
{
    char **paths = command_parse(self, argc, argv, NULL, 0);
    clcache *cache = upkeep_open();
    int status = EXIT_DONE;
    for (char **path = paths; !status && *path; path++)
        status = check_bundle(*path, store_max_size(cache->local));
    for (char **path = paths; !status && *path; path++)
        status = merge(*path, cache->local);
    clcache_close(cache);
    return status;
}

const command import_command = {"import", "FILE...",  "Check bundles, and merge them into the cache",
                                1,        ANY_NUMBER, run};
