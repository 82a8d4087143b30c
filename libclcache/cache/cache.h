/* A cache: its settings, its stores, and entries by key. */
#ifndef CACHE_CACHE_H
#define CACHE_CACHE_H

#include "cache/entry.h"
#include "store/store.h"

struct clcache {
    clcache_mode mode; /* never CLCACHE_MODE_DEFAULT */
    store *local;      /* without a folder when the cache is off */
    buffer bundles;    /* of store * */
    buffer log;        /* "stderr", a path, or empty */
    reason complaint;  /* about a malformed variable */
    struct handed_out *_Atomic handed_out;
};

/* The default cache for NULL. NULL only for lack of memory. */
clcache *cache_or_default(clcache *cache);

/* The local store and then each bundle, as `index` rises; NULL after the last. */
store *cache_store_at(const clcache *cache, size_t index);

/* Finds the most finished entry that has a binary left to try: one whose digest is not in `refused`, which
 * may be NULL. `why` is set only when a store had a fault. Free out->value either way.
 * An empty `refused` says that the fallback is not wanted yet, and the entry may come without it. */
bool cache_find(const clcache *cache, digest key, const buffer *refused, held_entry *out, reason *why);

/* The binary of an entry to try next; empty when none is left. */
span cache_next_binary(const entry *found, const buffer *refused);

const char *outcome_name(clcache_outcome outcome);

/* Writes a line of CLCACHE_LOG. `key` is empty for a bypass. */
void cache_log(const clcache *cache, clcache_outcome outcome, const char *key, const char *name,
               const char *device, const char *why);

/* For a worker that has just created its context: stores what clcache_prepare() restores. */
void cache_save_start(clcache *cache, const target *device);

/* Remembers for clcache_capture() where a driver keeps the code that it makes for a program's launches. */
void cache_watch(clcache *cache, digest key, const driver *owner, span place);
void cache_forget_watched(clcache *cache);

#endif
