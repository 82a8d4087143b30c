/* A cache's items in least recently used (LRU) order, for choosing which to evict. */
#ifndef STORE_LRU_H
#define STORE_LRU_H

#include "store/records.h"

/* Start with a zeroed list, fill `usage` with usage_load(), and then add each item's head. */
typedef struct {
    buffer usage;
    item_head_list heads; /* of the evictable items, each with the time of its last use */
    uint64_t pinned_cost; /* the sum of store_cost() over the pinned items */
} lru_list;

int lru_add(lru_list *self, const item_head *head);

/* Puts the least recently used first. */
void lru_sort(lru_list *self);
void lru_free(lru_list *self);

#endif
