/* Bytes by key, in a folder that many processes share or in one immutable bundle file. Knows no OpenCL.
 * Threads may share a store. A call that returns false says why; `why` may be NULL. */
#ifndef STORE_STORE_H
#define STORE_STORE_H

#include "base/digest.h"
#include "base/reason.h"

typedef struct store store;

/* NULL only for lack of memory. Whatever is wrong with the folder or the file shows in the calls below. */
store *store_open(const char *directory, uint64_t max_size, bool read_only);
store *store_open_bundle(const char *path);
void store_close(store *self);

/* The folder or the bundle file, for messages. */
const char *store_path(const store *self);

/* Makes the folder if need be, and tells whether store_put() can be expected to work. */
bool store_writable(store *self, reason *why);

/* Replaces `value` with a copy whose key and checksum were checked. When the key is simply not there, `why`
 * is left as it was. */
bool store_get(store *self, digest key, buffer *value, reason *why);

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

/* Visits every sound item in key order, one in memory at a time, until `visit` returns false. No lock is held
 * during a visit, and a visit is not a use. */
bool store_each(store *self, bool (*visit)(void *user, const store_item *item), void *user, reason *why);

/* The right to compile a key. Waits a bounded time for another holder, then goes on without; never fails. The
 * holder's death releases it. Take several in the order of their keys. */
typedef struct {
    int descriptor;
} store_claim;

store_claim store_claim_key(store *self, digest key);
void store_release(store *self, store_claim claim);

/* For `clcc stats`. */
void store_count_hit(store *self, uint64_t saved_nanoseconds);
void store_count_miss(store *self);

#endif
