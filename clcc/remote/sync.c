#include "remote/sync.h"

#include "cache/named.h"
#include "remote/transfers.h"
#include "storage/capacity.h"
#include "storage/importer.h"
#include "storage/outgoing.h"

#include <stdio.h>
#include <stdlib.h>

enum { DEFAULT_TIMEOUT = 30 };

/* Whether the key is new to the set. */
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
    digest_list present; /* the keys of the plan that need no fetch, and that one could evict */
} shortage;

static void note_if_missing(void *user, const planned *program, const recipe *from, const target *aim)
{
    shortage *self = user;
    digest key = entry_key(from, aim);
    held_entry held = {0};
    buffer launch_sizes = {0};
    bool finished = cache_lookup(self->cache, key, aim, NULL, &held, NULL) &&
                    entry_meets(&held.entry, planned_need(program, aim, &launch_sizes), NULL);
    if (!finished && !entry_why_no_key(from, aim, RULES_OF_CLCACHE) && remember(&self->seen, key))
        APPEND(self->keys, key);
    if (finished)
        APPEND(self->present, key);
    buffer_free(&held.value);
    buffer_free(&launch_sizes);
}

typedef struct {
    importer importer;
    digest_list keys;
} arrival;

static void take_in(void *user, digest key, span value)
{
    arrival *self = user;
    entry theirs;
    if (entry_read(value, &theirs) &&
        importer_offer(&self->importer, &(store_item){.key = key, .value = value}))
        APPEND(self->keys, key);
}

int sync_fetch(remote_sync *self, const plan *work, clcache *cache)
{
    if (!self->remote)
        return EXIT_DONE;
    shortage missing = {.cache = cache};
    arrival incoming = {.importer = importer_begin(cache->local)};
    plan_each_recipe(work, note_if_missing, &missing, NULL);
    incoming.keys = missing.present;
    remote_get(self->remote, &missing.keys, take_in, &incoming);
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
    table settled;       /* keys that were sent */
    table positions;     /* from a key to its place in `united` */
    LIST(buffer) united; /* our entry with what only the remote's has */
} upload;

static void unite(void *user, digest key, span theirs)
{
    upload *self = user;
    buffer ours = {0};
    buffer united = {0};
    /* Ours is the base: it was built because the remote's did not serve, or with --force. */
    if (store_get(self->local, key, &ours, NULL) && program_merge(buffer_span(&ours), theirs, &united)) {
        table_set(&self->positions, digest_span(&key), self->united.count);
        must(APPEND(self->united, united));
    }
    buffer_free(&ours);
}

static bool supply(void *user, digest key, buffer *body)
{
    upload *self = user;
    buffer value = {0};
    size_t position = 0;
    bool wanted = remember(&self->settled, key);
    if (wanted && table_get(&self->positions, digest_span(&key), &position))
        buffer_add_span(&value, buffer_span(self->united.items + position));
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
    remote_get(self->remote, &self->built, unite, &state);
    self->uploaded = remote_put(self->remote, &self->built, supply, &state);
    EACH (each, state.united)
        buffer_free(each);
    LIST_FREE(state.united);
    table_free(&state.positions);
    table_free(&state.settled);
}

void sync_close(remote_sync *self, bool quiet)
{
    if (!quiet && self->fetched + self->uploaded > 0)
        fprintf(stderr, "remote: fetched %zu, uploaded %zu\n", self->fetched, self->uploaded);
    remote_close(self->remote);
    LIST_FREE(self->built);
}
