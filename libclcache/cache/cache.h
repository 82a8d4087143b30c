/* A cache: its settings, its stores, and entries by key. Three operations decide about entries, for the
 * library, the layer and the tool alike: cache_lookup(), cache_merge(), and cache_produce() of produce.h. */
#ifndef CACHE_CACHE_H
#define CACHE_CACHE_H

#include "base/list.h"
#include "cache/coverage.h"
#include "store/store.h"

#include <stdatomic.h>

struct clcache {
    atomic_size_t references; /* programs and watches outlive the caller's clcache_close() */
    clcache_mode mode;        /* never CLCACHE_MODE_DEFAULT */
    bool uses_workers;
    bool specializes;
    store *local; /* without a folder when the cache is off */
    LIST(store *) bundles;
    buffer log;       /* "stderr", a path, or empty */
    reason complaint; /* about a malformed variable */
};

/* The default cache for NULL. NULL only for lack of memory. */
clcache *cache_or_default(clcache *cache);

/* Returns its argument, which may be NULL. clcache_close() gives the reference back. */
clcache *cache_retain(clcache *cache);

/* Whether its mode is one that stores. */
bool cache_writes(const clcache *cache);

/* The local store and then each bundle, as `index` rises; NULL after the last. */
store *cache_store_at(const clcache *cache, size_t index);

/* Reads from each store as `index` rises, and then from the bundles that are embedded in the process. Returns
 * the place's name, or NULL after the last. `value` is left empty when the key is not there. */
const char *cache_read_at(const clcache *cache, size_t index, digest key, bool only_front, buffer *value,
                          reason *why);

/* Unites the entries that the stores have for a key, and that `device` can use, unless it is NULL. `why` is
 * set only when a store had a fault, or an entry that the device cannot use. Free out->value either way.
 *
 * `refused` is NULL, or holds the digests of binaries that the driver did not take. An entry whose binary is
 * among them gives its fallback in that place. An empty `refused` says that the fallback is not wanted yet,
 * and the entry may come without it. */
bool cache_lookup(const clcache *cache, digest key, const target *device, const digest_list *refused,
                  held_entry *out, reason *why);

bool cache_was_refused(span binary, const digest_list *refused);

/* Where a hit came from and what may still be compiled, in the words of entry_judge(). */
void cache_describe_hit(const held_entry *found, reason *words);

/* Unites an entry with the local store's, with no other writer in between. */
bool cache_merge(const clcache *cache, digest key, const held_entry *added, reason *why);

const char *outcome_name(clcache_outcome outcome);

/* Writes a line of CLCACHE_LOG. `event` is an outcome's name as a rule, and `key` is empty for a bypass. */
void cache_log(const clcache *cache, const char *event, const char *key, const char *name, const char *device,
               const char *why);

/* Stores what a worker's driver compiled for its first context, which clcache_prepare() restores. */
void cache_save_start(clcache *cache, const target *device, span saved);

/* The key of that, and of any other setting. */
digest cache_start_key(const target *device);
bool setting_key(const char *name, digest *key);

#endif
