#include "store/draft.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

enum { BATCH_SIZE = 4 << 20, BATCH_ITEMS = DATABASE_MAX_SAFE_CHANGES / 8 };

static int write_batch(database *db, void *user)
{
    const draft *self = user;
    reader values = {buffer_span(&self->values), false};
    int error = records_write_format(db);
    for (size_t i = 0; !error && i < COUNT(item_head, self->heads); i++) {
        item_head head = ITEMS(item_head, self->heads)[i];
        error = records_add(db, head, take_bytes(&values, head.size));
    }
    return error;
}

int draft_flush(draft *self)
{
    if (self->heads.failed || self->values.failed)
        return ENOMEM;
    int error = database_write(self->file, (write_plan){true, .adds = self->values.size + self->heads.size},
                               write_batch, self);
    buffer_truncate(&self->heads, 0);
    buffer_truncate(&self->values, 0);
    return error;
}

int draft_add(draft *self, const item_head *head, span value)
{
    buffer_add(&self->heads, head, sizeof *head);
    buffer_add_span(&self->values, value);
    self->count++;
    bool has_room =
        self->heads.size + self->values.size < BATCH_SIZE && COUNT(item_head, self->heads) < BATCH_ITEMS;
    return has_room ? 0 : draft_flush(self);
}

int draft_publish(draft *self, const char *path)
{
    bool synced = self->count == 0 || fdatasync(self->file.descriptor) == 0;
    return synced && rename(self->file.path, path) == 0 ? 0 : errno;
}

void draft_free(draft *self)
{
    buffer_free(&self->heads);
    buffer_free(&self->values);
}
