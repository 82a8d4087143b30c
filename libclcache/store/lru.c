#include "store/lru.h"

#include "store/usage.h"

#include <errno.h>
#include <stdlib.h>

int lru_add(lru_list *self, const item_head *head)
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

void lru_sort(lru_list *self)
{
    SORT(self->heads, by_time);
}

void lru_free(lru_list *self)
{
    buffer_free(&self->usage);
    LIST_FREE(self->heads);
}
