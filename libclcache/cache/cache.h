/* An open cache: its options, its stores, and the entries in them.
 *
 * A store (store/store.h) holds bytes by key. A cache has a local store, which is the folder that it writes,
 * and any number of bundles, which it only reads. Three operations decide about entries, for the library, the
 * layer and the tool alike: cache_lookup(), cache_merge(), and cache_produce() of produce.h. */
#ifndef CACHE_CACHE_H
#define CACHE_CACHE_H

#include "base/list.h"
#include "cache/coverage.h"
#include "cache/embedding.h"
#include "store/store.h"

#include <stdatomic.h>

struct clcache {
    atomic_size_t references; /* programs and watches may keep it open after clcache_close() */
    clcache_mode mode;        /* never CLCACHE_MODE_DEFAULT */
    bool uses_workers;
    bool specializes;
    store *local; /* without a folder when the cache is off */
    LIST(store *) bundles;
    buffer log;       /* "stderr", a path, or empty */
    reason complaint; /* names a malformed CLCACHE_* variable; empty when there is none */
};

/* Returns `cache`, or the process's default cache if that is NULL. Returns NULL only for lack of memory. */
clcache *cache_or_default(clcache *cache);

/* Adds a reference, which clcache_close() gives back. Returns its argument, which may be NULL. */
clcache *cache_retain(clcache *cache);

/* Whether the cache's mode lets it store entries. */
bool cache_writes(const clcache *cache);

/* Returns the local store for the index 0, then each bundle, and NULL past the last. */
store *cache_store_at(const clcache *cache, size_t index);

/* Reads a key from the store at `index`. The index after the last store's stands for the bundles that are
 * embedded in the process. Returns the name of the place that it read, or NULL when `index` is past them all.
 * `value` is left empty when the key is not there. */
const char *cache_read_at(const clcache *cache, size_t index, digest key, value_part part, buffer *value,
                          reason *why);

/* Merges the entries that the stores have for a key into `out`, and returns whether there was one. Unless
 * `device` is NULL, entries that it cannot use are passed over. `why` is set only for such an entry, or when
 * a store had a fault. Free out->value whatever the result.
 *
 * `refused` holds the digests of binaries that the driver would not load. An entry whose binary is among them
 * comes with its fallback as its binary. With an empty list the fallback is not needed yet, and is left
 * unread to save time. With NULL the whole entry is read. */
bool cache_lookup(const clcache *cache, digest key, const device_info *device, const digest_list *refused,
                  held_entry *out, reason *why);

/* Whether a binary's digest is in the list, which may be NULL. */
bool cache_was_refused(span binary, const digest_list *refused);

/* Says where a hit came from, and what may still be compiled in the words of entry_judge(). */
void cache_describe_hit(const held_entry *found, reason *words);

/* Merges an entry into the local store's entry of that key. No other writer can come in between. */
bool cache_merge(const clcache *cache, digest key, const held_entry *added, reason *why);

/* Returns "hit", "miss" or "bypass". */
const char *outcome_name(clcache_outcome outcome);

/* Writes a line to the cache's log, if it has one. `event` is an outcome's name, or "compile" for code that
 * was compiled at a launch. `key` is empty for a bypass. */
void cache_log(const clcache *cache, const char *event, const char *key, const char *name, const char *device,
               const char *why);

/* Stores, as a setting, the kernels that a worker's driver compiled for itself while it created its first
 * context. clcache_prepare() restores them. */
void cache_save_start(clcache *cache, const device_info *device, span saved);

/* Returns the key of that setting. */
digest cache_start_key(const device_info *device);

/* Makes the key of any setting. Returns false for lack of memory. */
bool setting_key(const char *name, digest *key);

#endif
