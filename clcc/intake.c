#include "intake.h"

#include "cache/named.h"
#include "command.h"

enum { BATCH_SIZE = 4 << 20 };

/* A name moves on to what is imported. A setting stays, as it does in a lookup: it was made on this machine.
 */
static bool is_better(span offered, span present)
{
    named_program theirs;
    named_program ours;
    if (!program_read(offered, &theirs))
        return false;
    return !program_read(present, &ours) || !digest_equal(theirs.source, ours.source) ||
           entry_compare(&theirs.entry, &ours.entry) > 0;
}

static bool flush(intake *self)
{
    reader values = {buffer_span(&self->values), false};
    EACH (store_item, item, self->items)
        item->value = take_bytes(&values, item->value.size);
    size_t count = COUNT(store_item, self->items);
    self->failed = self->failed || (count > 0 && !store_put_all(self->local, ITEMS(store_item, self->items),
                                                                count, &self->why));
    self->taken += self->failed ? 0 : count;
    buffer_truncate(&self->items, 0);
    buffer_truncate(&self->values, 0);
    return !self->failed;
}

bool intake_offer(intake *self, const store_item *item)
{
    buffer present = {0};
    bool wanted =
        !store_get(self->local, item->key, &present, NULL) || is_better(item->value, buffer_span(&present));
    buffer_free(&present);
    self->passed_over += !wanted;
    if (!wanted)
        return !self->failed;
    if (self->values.size + item->value.size > BATCH_SIZE)
        flush(self);
    must(buffer_add(&self->items, item, sizeof *item));
    must(buffer_add(&self->values, item->value.data, item->value.size));
    return !self->failed;
}

bool intake_finish(intake *self)
{
    flush(self);
    buffer_free(&self->items);
    buffer_free(&self->values);
    return !self->failed;
}
