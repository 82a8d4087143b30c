#include "storage/upkeep.h"

#include "base/quantity.h"

#include <stdio.h>

static uint64_t drop(uint64_t before, uint64_t after)
{
    return before > after ? before - after : 0;
}

int upkeep_prune(store *local, const store_policy *policy, bool json)
{
    store_totals before;
    store_totals after;
    reason why;
    store_measure(local, &before, NULL);
    if (!(policy ? store_prune(local, policy, &why) : store_destroy(local, &why)))
        return complain(EXIT_UNAVAILABLE, "%s", why.text);
    store_measure(local, &after, NULL);
    uint64_t removed = drop(before.items, after.items);
    uint64_t freed = drop(before.disk_bytes, after.disk_bytes);
    if (json)
        json_print(json_pack("{s:I, s:I, s:I, s:I}", "removed", (json_int_t)removed, "freed_bytes",
                             (json_int_t)freed, "entries", (json_int_t)after.items, "disk_bytes",
                             (json_int_t)after.disk_bytes));
    else
        printf("removed %ju and freed %s; kept %ju in %s\n", (uintmax_t)removed, size_text(freed).text,
               (uintmax_t)after.items, size_text(after.disk_bytes).text);
    return EXIT_DONE;
}
