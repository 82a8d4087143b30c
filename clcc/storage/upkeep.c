#include "storage/upkeep.h"

#include "base/quantity.h"
#include "base/scratch.h"
#include "base/unpacked.h"
#include "driver/driver.h"

#include <stdio.h>

static uint64_t subtract_or_zero(uint64_t before, uint64_t after)
{
    return before > after ? before - after : 0;
}

/* Returns the bytes that are unpacked for all drivers. If there is a policy, they are first trimmed to fit
 * its size together. */
static uint64_t visit_unpacked(const store_policy *policy)
{
    uint64_t total = 0;
    for (const driver *const *each = drivers; *each; each++) {
        buffer root = {0};
        if ((*each)->add_unpacked_root)
            (*each)->add_unpacked_root(&root);
        if (root.size > 0 && !root.failed)
            total += policy ? unpacked_trim(root.data, subtract_or_zero(policy->max_size, total),
                                            policy->used_since)
                            : unpacked_measure(root.data);
        buffer_free(&root);
    }
    return total;
}

other_files upkeep_measure(const store *local)
{
    return (other_files){visit_unpacked(NULL), scratch_measure(store_path(local))};
}

/* Unpacked files get only the room that the cache leaves, since unpacking an entry again is far cheaper than
 * compiling it again. */
static other_files trim_other_files(const store *local, store_policy policy)
{
    scratch_sweep(store_path(local));
    uint64_t temporary = scratch_measure(store_path(local));
    policy.max_size = subtract_or_zero(policy.max_size, store_disk_size(local) + temporary);
    return (other_files){visit_unpacked(&policy), temporary};
}

int upkeep_prune(store *local, const store_policy *policy, bool json)
{
    store_totals before;
    store_totals after;
    reason why;
    store_measure(local, &before, NULL);
    other_files others = upkeep_measure(local);
    /* The other files are removed first, since on a full disk the rewrite needs their room. */
    other_files left = trim_other_files(local, policy ? *policy : (store_policy){0});
    if (!(policy ? store_prune(local, policy, &why) : store_destroy(local, &why)))
        return complain(EXIT_UNAVAILABLE, "%s", why.text);
    store_measure(local, &after, NULL);

    uint64_t removed = subtract_or_zero(before.items, after.items);
    uint64_t freed = subtract_or_zero(before.disk_bytes, after.disk_bytes) +
                     subtract_or_zero(others.unpacked, left.unpacked) +
                     subtract_or_zero(others.temporary, left.temporary);
    if (json) {
        json_print(json_pack("{s:I, s:I, s:I, s:I, s:I, s:I}", "removed", (json_int_t)removed, "freed_bytes",
                             (json_int_t)freed, "entries", (json_int_t)after.items, "disk_bytes",
                             (json_int_t)after.disk_bytes, "unpacked_bytes", (json_int_t)left.unpacked,
                             "temporary_bytes", (json_int_t)left.temporary));
        return EXIT_DONE;
    }
    printf("removed %ju and freed %s; kept %ju in %s", (uintmax_t)removed, size_text(freed).text,
           (uintmax_t)after.items, size_text(after.disk_bytes).text);
    if (left.unpacked + left.temporary > 0)
        printf(", and %s of unpacked and temporary files", size_text(left.unpacked + left.temporary).text);
    putchar('\n');
    return EXIT_DONE;
}
