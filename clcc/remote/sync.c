#include "remote/sync.h"

#include "cache/named.h"
#include "remote/transfers.h"
#include "storage/capacity.h"
#include "storage/importer.h"
#include "storage/outgoing.h"

#include <stdio.h>
#include <stdlib.h>

enum { DEFAULT_TIMEOUT = 30 };

/* Adds a key to a set, and returns whether it was new. */
static bool remember(table *set, digest key)
{
    bool known = table_get(set, digest_span(&key), NULL);
    table_set(set, digest_span(&key), 0);
    return !known;
}

int sync_open(remote_sync *self)
{
    const char *url = self->url ? self->url : getenv("CLCACHE_REMOTE");
    return url && *url ? remote_open(url, self->allow_http, self->timeout ? self->timeout : DEFAULT_TIMEOUT,
                                     &self->remote)
                       : EXIT_DONE;
}

typedef struct {
    clcache *cache;
    table seen;
    digest_list keys;
    digest_list present; /* the plan's keys that are cached, which storing the others could evict */
} missing_entries;

static void note_if_missing(void *user, const planned *program, const recipe *from, const device_info *info)
{
    missing_entries *self = user;
    digest key = entry_key(from, info);
    held_entry held = {0};
    buffer launch_sizes = {0};
    bool is_complete = cache_lookup(self->cache, key, info, NULL, &held, NULL) &&
                       entry_meets(&held.entry, planned_need(program, info, &launch_sizes), NULL);
    if (!is_complete && !entry_why_no_key(from, info, RULES_OF_CLCACHE) && remember(&self->seen, key))
        APPEND(self->keys, key);
    if (is_complete)
        APPEND(self->present, key);
    buffer_free(&held.value);
    buffer_free(&launch_sizes);
}

typedef struct {
    importer importer;
    digest_list keys;
} fetched_entries;

static void import_fetched(void *user, digest key, span value)
{
    fetched_entries *self = user;
    entry theirs;
    if (entry_read(value, &theirs) &&
        importer_offer(&self->importer, &(store_item){.key = key, .value = value}))
        APPEND(self->keys, key);
}

int sync_fetch(remote_sync *self, const plan *work, clcache *cache)
{
    if (!self->remote)
        return EXIT_DONE;
    missing_entries missing = {.cache = cache};
    fetched_entries incoming = {.importer = importer_begin(cache->local)};
    plan_each_recipe(work, note_if_missing, &missing, NULL);
    incoming.keys = missing.present;
    remote_get(self->remote, &missing.keys, import_fetched, &incoming);
    int status =
        importer_finish(&incoming.importer)
            ? capacity_check(cache, &incoming.keys, "fetched or found")
            : complain(EXIT_UNAVAILABLE, "cannot store what was fetched: %s", incoming.importer.why.text);
    self->fetched = incoming.importer.accepted.stored;
    LIST_FREE(incoming.keys);
    LIST_FREE(missing.keys);
    table_free(&missing.seen);
    return status;
}

void sync_note_built(remote_sync *self, digest key)
{
    if (self->remote && !self->read_only)
        APPEND(self->built, key);
}

typedef struct {
    store *local;
    table sent;          /* keys that were sent */
    table positions;     /* maps a key to its index in `merged` */
    LIST(buffer) merged; /* our entries, with the code that only the remote's have */
} upload;

static void merge_with_remote(void *user, digest key, span theirs)
{
    upload *self = user;
    buffer ours = {0};
    buffer merged = {0};
    /* Our entry wins where the two conflict, since it was built either because the remote's was not usable,
     * or with --force. */
    if (store_get(self->local, key, &ours, NULL) && program_merge(buffer_span(&ours), theirs, &merged)) {
        table_set(&self->positions, digest_span(&key), self->merged.count);
        must(APPEND(self->merged, merged));
    }
    buffer_free(&ours);
}

static bool supply(void *user, digest key, buffer *body)
{
    upload *self = user;
    buffer value = {0};
    size_t position = 0;
    bool wanted = remember(&self->sent, key);
    if (wanted && table_get(&self->positions, digest_span(&key), &position))
        buffer_add_span(&value, buffer_span(self->merged.items + position));
    else
        wanted = wanted && store_get(self->local, key, &value, NULL);
    if (wanted)
        outgoing_add(body, buffer_span(&value));
    buffer_free(&value);
    return wanted;
}

void sync_upload(remote_sync *self, clcache *cache)
{
    if (self->built.count == 0)
        return;
    upload state = {.local = cache->local};
    remote_get(self->remote, &self->built, merge_with_remote, &state);
    self->uploaded = remote_put(self->remote, &self->built, supply, &state);
    EACH (each, state.merged)
        buffer_free(each);
    LIST_FREE(state.merged);
    table_free(&state.positions);
    table_free(&state.sent);
}

void sync_close(remote_sync *self, bool quiet)
{
    if (!quiet && self->fetched + self->uploaded > 0)
        fprintf(stderr, "remote: fetched %zu, uploaded %zu\n", self->fetched, self->uploaded);
    remote_close(self->remote);
    LIST_FREE(self->built);
}
