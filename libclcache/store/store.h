/* Bytes by key, in a folder that many processes share or in one immutable bundle file. Knows no OpenCL.
 * Threads may share a store. A call that returns false says why; `why` may be NULL. */
#ifndef STORE_STORE_H
#define STORE_STORE_H

#include "base/digest.h"
#include "base/reason.h"
#include "base/table.h"

typedef struct store store;

/* NULL only for lack of memory. Whatever is wrong with the folder or the file shows in the calls below. */
store *store_open(const char *directory, uint64_t max_size, bool read_only);
store *store_open_bundle(const char *path);

/* A bundle whose bytes, of any alignment, last as long as the store. `label` stands for its path. */
store *store_open_memory(span bundle, const char *label);
void store_close(store *self);

/* The folder or the bundle file, for messages. */
const char *store_path(const store *self);

/* Makes the folder if need be, and tells whether store_put() can be expected to work. */
bool store_writable(store *self, reason *why);

/* Replaces `value` with a copy whose key and checksum were checked. When the key is simply not there, `why`
 * is left as it was. */
bool store_get(store *self, digest key, buffer *value, reason *why);

/* Whether the key is there. Reads no value, and is not a use. */
bool store_has(store *self, digest key);

/* A value whose end is seldom needed may start with a seal over its front, so that the front can be read and
 * checked alone. store_seal_front() fills in the first STORE_SEAL_SIZE bytes; `size` includes them. */
#define STORE_SEAL_TAG "PART"
enum { STORE_SEAL_SIZE = 28 };
void store_seal_front(buffer *value, size_t size);

/* As store_get(), but of a sealed value it gives only the front. */
bool store_get_front(store *self, digest key, buffer *value, reason *why);

typedef enum {
    STORE_EVICTABLE,
    STORE_PINNED /* for what no source can rebuild */
} store_keep;

bool store_put(store *self, digest key, span value, store_keep keep, reason *why);

typedef struct {
    digest key;
    span value;
    store_keep keep;
    int64_t last_used; /* seconds since the epoch; 0 in a bundle */
} store_item;

/* Stores items of different keys in one commit. Their `last_used` is ignored. */
bool store_put_all(store *self, const store_item *items, size_t count, reason *why);

/* Changes an item with no other writer in between. `change` gets the value, which is empty if it is absent or
 * damaged, and returns whether to store what it put in `replacement`. It runs once, must not write to the
 * store, and holds up other writers. An item that is pinned stays so. */
bool store_update(store *self, digest key, bool (*change)(void *user, span current, buffer *replacement),
                  void *user, store_keep keep, reason *why);

/* The same for items of different keys, in one commit. Only their `key` and `keep` are looked at. */
bool store_update_all(store *self, const store_item *items, size_t count,
                      bool (*change)(void *user, size_t index, span current, buffer *replacement), void *user,
                      reason *why);

/* Visits every sound item in key order, a few in memory at a time, until `visit` returns false. No lock is
 * held during a visit, and a visit is not a use. A folder without a cache has no items; a missing bundle is
 * an error. `why` is also set when damaged items were passed over. */
bool store_each(store *self, bool (*visit)(void *user, const store_item *item), void *user, reason *why);

/* The right to compile a key. Waits a bounded time for another holder, then goes on without; never fails. The
 * holder's death releases it. Take several in the order of their keys. Each costs a descriptor and a sleeping
 * thread until it is released. */
typedef struct {
    struct claim *held; /* NULL: nothing to release */
} store_claim;

store_claim store_claim_key(store *self, digest key);
void store_release(store_claim claim);

/* What the cap leaves for the files that are unpacked for drivers: what the cache's own files do not take,
 * and at least an eighth. */
uint64_t store_unpacked_limit(const store *self);

/* For `clcc stats`. */
void store_count_hit(store *self, uint64_t saved_nanoseconds);
void store_count_miss(store *self);

/* ---- Upkeep, for the tool ---- */

typedef struct {
    uint64_t items;
    uint64_t pinned; /* of those */
    uint64_t bytes;  /* of their values */
    uint64_t disk_bytes;
    uint64_t hits;
    uint64_t misses;
    uint64_t saved_nanoseconds;
} store_totals;

uint64_t store_max_size(const store *self);
uint64_t store_disk_size(const store *self);

/* About what a value of this size takes in a cache, rather more than less. */
uint64_t store_cost(uint64_t size);

bool store_measure(store *self, store_totals *totals, reason *why);

/* What store_prune() keeps. Pinned items stay whatever their size and age. */
typedef struct {
    uint64_t max_size;     /* the most recently used that fit */
    int64_t used_since;    /* seconds since the epoch */
    const table *unwanted; /* keys to drop even if pinned; may be NULL */
    bool repair;           /* also replace a file that LMDB takes for another version's */
} store_policy;

/* Rewrites the cache with the sound items that the policy keeps, which gives their space back. */
bool store_prune(store *self, const store_policy *policy, reason *why);

/* Removes every file of the cache, and nothing else in its folder. */
bool store_destroy(store *self, reason *why);

typedef enum {
    STORE_SOUND,
    STORE_DAMAGED,
    STORE_UNAVAILABLE /* not ours to judge: forbidden, untrusted, or of a newer format */
} store_health;

/* Reads everything. `visit` gets each item's key, and the item unless it is damaged. */
store_health store_verify(store *self, void (*visit)(void *user, digest key, const store_item *item),
                          void *user, reason *why);

/* ---- Writing bundles ---- */

typedef struct store_export store_export;

/* Items must come in key order. Nothing appears at `path` before store_export_finish() succeeds. */
store_export *store_export_begin(const char *path, reason *why);
bool store_export_add(store_export *self, const store_item *item, reason *why);
bool store_export_finish(store_export *self, reason *why);
void store_export_free(store_export *self);

#endif
