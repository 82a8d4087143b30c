/* The usage file: counters, and when each item was last used. A hit writes here, so that it needs no write
 * transaction. Losing the file loses nothing else, and so no failure to write it is reported. */
#ifndef STORE_USAGE_H
#define STORE_USAGE_H

#include "store/state.h"

/* A descriptor for lock_close(), or -1. */
int usage_open(store *self, folder_use use);

void usage_touch(store *self, const item_head *head);

/* Appends the file's content, for the two below. */
void usage_load(store *self, buffer *usage);
uint64_t usage_last(span usage, const item_head *head);
void usage_add_counters(span usage, store_totals *totals);

/* Marks the slots of pinned values that were replaced. Their pages may outlast their successors' in a damaged
 * file, and healing must not bring them back. Such a slot is not used again. */
void usage_retire(store *self, const item_head *heads, size_t count);
bool usage_is_retired(span usage, const item_head *head);

/* For when the items have new slots. */
void usage_forget_times(store *self);

#endif
