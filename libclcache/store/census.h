/* A cache's items by age, for choosing those that go. */
#ifndef STORE_CENSUS_H
#define STORE_CENSUS_H

#include "store/records.h"

/* Start with zeros, and usage_load() into `usage`. */
typedef struct {
    buffer usage;
    item_head_list heads; /* the evictable ones, with the time of their last use */
    uint64_t pinned_cost;
} census;

int census_add(census *self, const item_head *head);

/* Puts the least recently used first. */
void census_sort(census *self);
void census_free(census *self);

#endif
