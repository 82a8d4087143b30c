#include "store/census.h"

#include "store/usage.h"

#include <errno.h>
#include <stdlib.h>

int census_add(census *self, const item_head *head)
{
    item_head dated = *head;
    dated.time = usage_last(buffer_span(&self->usage), head);
    if (head->keep == STORE_PINNED)
        self->pinned_cost += store_cost(head->size);
    else
        APPEND(self->heads, dated);
    return self->heads.failed ? ENOMEM : 0;
}

static int by_time(const void *a, const void *b)
{
    uint64_t first = ((const item_head *)a)->time;
    uint64_t second = ((const item_head *)b)->time;
    return (first > second) - (first < second);
}

void census_sort(census *self)
{
    SORT(self->heads, by_time);
}

void census_free(census *self)
{
    buffer_free(&self->usage);
    LIST_FREE(self->heads);
}
