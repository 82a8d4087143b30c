/* A cache's usage file, which holds the counters of hits and misses, and for each item a slot with the time
 * of its last use. A hit writes only here, so it needs no write transaction. The cache works without the
 * file, so failures to read or write it are not reported. */
#ifndef STORE_USAGE_H
#define STORE_USAGE_H

#include "store/state.h"

/* Returns a descriptor to pass to lock_close(), or -1. */
int usage_open(store *self, folder_use use);

/* Records that the item was used now. */
void usage_touch(store *self, const item_head *head);

/* Appends the file's content, which the functions that take `usage` read. */
void usage_load(store *self, buffer *usage);

/* Returns when the item was last used or stored, in nanoseconds since the epoch. */
uint64_t usage_last(span usage, const item_head *head);
void usage_add_counters(span usage, store_totals *totals);

/* Marks the slots of pinned items that were replaced. In a damaged file an old value may survive its
 * successor, and a repair must not restore it. A marked slot is never reused. */
void usage_mark_replaced(store *self, const item_head *heads, size_t count);
bool usage_is_replaced(span usage, const item_head *head);

/* Clears all slots. Call it after a rewrite, which renumbers them. */
void usage_forget_times(store *self);

#endif
