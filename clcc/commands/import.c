/* `clcc import`: checks all the bundles first, and only then merges them into the cache. */
#include "base/quantity.h"
#include "cache/cache.h"
#include "cli/command.h"
#include "plan/recording.h"
#include "storage/capacity.h"
#include "storage/importer.h"

#include <stdio.h>

/* What the bundles hold together. Several may have the same key. */
typedef struct {
    digest_list keys;
    table seen;
    uint64_t size;
} contents;

static void add_item(void *user, digest key, const store_item *item)
{
    contents *self = user;
    if (!item || table_get(&self->seen, digest_span(&key), NULL))
        return;
    table_set(&self->seen, digest_span(&key), 0);
    APPEND(self->keys, key);
    self->size += store_cost(item->value.size);
}

static int check_bundle(const char *path, uint64_t size_limit, contents *all)
{
    if (is_recording(path))
        return complain(EXIT_FAILED, "%s is a recording, not a bundle; \"clcc build\" compiles it", path);
    store *bundle = must(store_open_bundle(path));
    bool is_first = all->size == 0;
    reason why;
    store_health health = store_verify(bundle, add_item, all, &why);
    store_close(bundle);
    if (health != STORE_SOUND)
        return complain(EXIT_FAILED, "%s; nothing was imported", why.text);
    if (all->size > size_limit)
        return complain(
            EXIT_UNAVAILABLE,
            "%s%s needs %s, and the cache's size limit is %s; raise CLCACHE_MAX_SIZE, or name the bundle in "
            "CLCACHE_BUNDLES to use it without importing",
            path, is_first ? "" : ", with the bundles before it,", size_text(all->size).text,
            size_text(size_limit).text);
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
    printf("%s: imported %zu; skipped %zu that would add nothing usable to the cache\n", path,
           incoming.accepted.stored, incoming.offered - incoming.accepted.stored);
    return EXIT_DONE;
}

static int run(const command *self, int argc, char **argv)
{
    char **paths = command_parse(self, argc, argv, NULL, 0);
    clcache *cache = command_open_cache();
    int status = EXIT_DONE;
    contents all = {0};
    for (char **path = paths; !status && *path; path++)
        status = check_bundle(*path, store_max_size(cache->local), &all);
    for (char **path = paths; !status && *path; path++)
        status = merge(*path, cache->local);
    if (!status)
        status = capacity_check(cache, &all.keys, "imported");
    if (!status && paths[1])
        print_total("the cache has all %zu entries of the bundles", all.seen.count);
    LIST_FREE(all.keys);
    table_free(&all.seen);
    clcache_close(cache);
    return status;
}

const command import_command = {"import", "FILE...",  "Check bundles, and merge them into the cache",
                                1,        ANY_NUMBER, run};
