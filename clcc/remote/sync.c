#include "remote/sync.h"

#include "remote/transfers.h"
#include "storage/importer.h"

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
    buffer keys;
} shortage;

static void note_if_missing(void *user, const planned *program, const recipe *from, const target *aim)
{
    shortage *self = user;
    digest key = entry_key(from, aim);
    held_entry held = {0};
    buffer shapes = {0};
    target_shapes(aim, buffer_span(&program->shapes), &shapes);
    bool finished = cache_find(self->cache, key, NULL, &held, NULL) &&
                    entry_is_finished(&held.entry, buffer_span(&shapes));
    if (!finished && !entry_why_no_key(from, aim, RULES_OF_CLCACHE) && remember(&self->seen, key))
        put_digest(&self->keys, key);
    buffer_free(&held.value);
    buffer_free(&shapes);
}

static void take_in(void *user, digest key, span value)
{
    entry theirs;
    if (entry_read(value, &theirs))
        importer_offer(user, &(store_item){.key = key, .value = value});
}

/* When the cache does not take an entry, the build finds it missing and says why. */
void sync_fetch(remote_sync *self, const plan *work, clcache *cache)
{
    if (!self->remote)
        return;
    shortage missing = {.cache = cache};
    importer incoming = importer_begin(cache->local);
    plan_each_recipe(work, note_if_missing, &missing, NULL);
    remote_get(self->remote, &missing.keys, take_in, &incoming);
    importer_finish(&incoming);
    self->fetched = incoming.accepted.stored;
    buffer_free(&missing.keys);
    table_free(&missing.seen);
}

void sync_note_built(remote_sync *self, digest key)
{
    if (self->remote && !self->read_only)
        put_digest(&self->built, key);
}

typedef struct {
    store *local;
    table settled; /* keys to leave alone */
} upload;

static void compare(void *user, digest key, span value)
{
    upload *self = user;
    held_entry ours = {0};
    entry theirs;
    if (entry_read(value, &theirs) && store_get(self->local, key, &ours.value, NULL) &&
        entry_read(buffer_span(&ours.value), &ours.entry) && entry_compare(&theirs, &ours.entry) > 0)
        remember(&self->settled, key);
    buffer_free(&ours.value);
}

static bool supply(void *user, digest key, buffer *body)
{
    upload *self = user;
    buffer value = {0};
    bool wanted = remember(&self->settled, key) && store_get(self->local, key, &value, NULL);
    buffer_add_span(body, buffer_span(&value));
    buffer_free(&value);
    return wanted;
}

void sync_upload(remote_sync *self, clcache *cache)
{
    if (self->built.size == 0)
        return;
    upload state = {.local = cache->local};
    remote_get(self->remote, &self->built, compare, &state);
    self->uploaded = remote_put(self->remote, &self->built, supply, &state);
    table_free(&state.settled);
}

void sync_close(remote_sync *self, bool quiet)
{
    if (!quiet && self->fetched + self->uploaded > 0)
        fprintf(stderr, "remote: fetched %zu, uploaded %zu\n", self->fetched, self->uploaded);
    remote_close(self->remote);
    buffer_free(&self->built);
}
