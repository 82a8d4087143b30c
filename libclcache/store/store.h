/* A key-value store, which knows nothing of OpenCL.
 *
 * An item is a key and its value. A store is either a cache, which is a folder that many processes read and
 * write, or a bundle, which is one read-only file. A cache stays under its size limit by evicting the least
 * recently used items, but never those that are pinned. An item is sound if it matches its checksums.
 *
 * Threads may share a store. A function that returns false sets `why`, which may be NULL. */
#ifndef STORE_STORE_H
#define STORE_STORE_H

#include "base/digest.h"
#include "base/reason.h"
#include "base/table.h"

typedef struct store store;

/* These return NULL only when memory runs out. They touch no file, so any problem with the folder or the
 * bundle is reported by later calls. */
store *store_open(const char *directory, uint64_t max_size, bool read_only);
store *store_open_bundle(const char *path);

/* Opens a bundle in memory. Its bytes may have any alignment, and must last as long as the store. Messages
 * use `label` in place of a path. */
store *store_open_memory(span bundle, const char *label);
void store_close(store *self);

/* The folder or the bundle file, for messages. */
const char *store_path(const store *self);

/* Makes the folder if need be, and tells whether store_put() can be expected to work. */
bool store_writable(store *self, reason *why);

/* Replaces `value` with a copy of the item's value, after checking its checksum, and records the use. When
 * the key is simply absent, returns false and leaves `why` unchanged. */
bool store_get(store *self, digest key, buffer *value, reason *why);

/* Whether the key is present. This does not read the value, and does not count as a use. */
bool store_has(store *self, digest key);

/* A value whose end is seldom needed may start with a front header, which holds the size and the checksum of
 * the value's first part, its front. The front can then be read and checked alone.
 *
 * The caller leaves room for the header at the start of the value, and store_write_front_header() fills it
 * in. `size` is the size of the front, including the header. */
#define STORE_FRONT_TAG "PART"
enum { STORE_FRONT_HEADER_SIZE = 28 };
void store_write_front_header(buffer *value, size_t size);

/* Like store_get(), but gives only the front of a value that has a front header. */
bool store_get_front(store *self, digest key, buffer *value, reason *why);

typedef enum {
    STORE_EVICTABLE,
    STORE_PINNED /* for items that cannot be rebuilt from source, such as tuning results */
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

/* Reads and replaces an item, with no other write in between. `change` gets the current value, which is empty
 * if it is absent or damaged, and returns whether to store what it put in `replacement`. It is called once,
 * while other writers wait, and must not write to the store. A pinned item stays pinned. */
bool store_update(store *self, digest key, bool (*change)(void *user, span current, buffer *replacement),
                  void *user, store_keep keep, reason *why);

/* Like store_update(), for several items with different keys in one commit. Only their `key` and `keep` are
 * used. */
bool store_update_all(store *self, const store_item *items, size_t count,
                      bool (*change)(void *user, size_t index, span current, buffer *replacement), void *user,
                      reason *why);

/* Visits every sound item in key order, until `visit` returns false. Only a few items are in memory at a
 * time. No lock is held during a visit, and a visit does not count as a use. A missing cache has no items,
 * but a missing bundle is an error. If damaged items were skipped, `why` says so although the result is
 * true. */
bool store_each(store *self, bool (*visit)(void *user, const store_item *item), void *user, reason *why);

/* A claim is a lock on one key, which a process holds while it compiles so that others wait for its result.
 * It is released when its holder dies. Each costs a descriptor and a sleeping thread. */
typedef struct {
    struct claim *held; /* NULL if the lock was not taken */
} store_claim;

/* Waits a bounded time for another holder, and then returns without the lock, so it never fails. To avoid
 * deadlock, take several claims in the order of their keys. */
store_claim store_claim_key(store *self, digest key);
void store_release(store_claim claim);

/* The part of the size limit that is left for files unpacked for drivers (see base/unpacked.h). It is what
 * the cache's own files do not take, but at least an eighth. */
uint64_t store_unpacked_limit(const store *self);

/* These add to the counters that `clcc stats` shows. */
void store_count_hit(store *self, uint64_t saved_nanoseconds);
void store_count_miss(store *self);

/* ---- Maintenance, for the tool ---- */

typedef struct {
    uint64_t items;
    uint64_t pinned; /* how many of the items are pinned */
    uint64_t bytes;  /* the total size of the values */
    uint64_t disk_bytes;
    uint64_t hits;
    uint64_t misses;
    uint64_t saved_nanoseconds;
} store_totals;

uint64_t store_max_size(const store *self);
uint64_t store_disk_size(const store *self);

/* Estimates the space that a value of this size takes in a cache, erring on the high side. */
uint64_t store_cost(uint64_t size);

bool store_measure(store *self, store_totals *totals, reason *why);

/* What store_prune() keeps. Pinned items stay whatever their size and age. */
typedef struct {
    uint64_t max_size;     /* The most recently used items that fit in this size are kept. */
    int64_t used_since;    /* Items last used before this, in seconds since the epoch, are dropped. */
    const table *unwanted; /* keys to drop even if pinned; may be NULL */
    bool repair;           /* A file that seems to be from another version of LMDB is replaced too. */
} store_policy;

/* Rewrites the cache with the sound items that the policy keeps, and returns the space of the others to the
 * file system. */
bool store_prune(store *self, const store_policy *policy, reason *why);

/* Removes every file of the cache, and nothing else in its folder. */
bool store_destroy(store *self, reason *why);

typedef enum {
    STORE_SOUND,
    STORE_DAMAGED,
    STORE_UNAVAILABLE /* It could not be checked: it is unreadable, untrusted or of a newer format. */
} store_health;

/* Reads and checks the whole store. `visit` gets each item's key, and the item, or NULL if it is damaged. */
store_health store_verify(store *self, void (*visit)(void *user, digest key, const store_item *item),
                          void *user, reason *why);

/* ---- Writing bundles ---- */

typedef struct store_export store_export;

/* Items must be added in key order. Nothing appears at `path` before store_export_finish() succeeds. If
 * `path` is a symbolic link, the file that it leads to is replaced. */
store_export *store_export_begin(const char *path, reason *why);
bool store_export_add(store_export *self, const store_item *item, reason *why);
bool store_export_finish(store_export *self, reason *why);
void store_export_free(store_export *self);

#endif
