#include "store/builder.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

enum { BATCH_SIZE = 4 << 20, BATCH_ITEMS = DATABASE_MAX_SAFE_CHANGES / 8 };

static size_t batch_size(const db_builder *self)
{
    return self->heads.count * sizeof(item_head) + self->values.size;
}

static int write_batch(database *db, void *user)
{
    const db_builder *self = user;
    reader values = {buffer_span(&self->values), false};
    int error = records_write_format(db);
    for (size_t i = 0; !error && i < self->heads.count; i++) {
        item_head head = self->heads.items[i];
        error = records_add(db, head, take_bytes(&values, head.size));
    }
    return error;
}

int builder_flush(db_builder *self)
{
    if (self->heads.failed || self->values.failed)
        return ENOMEM;
    int error = database_write(self->file, (write_plan){.skip_sync = true, .added_bytes = batch_size(self)},
                               write_batch, self);
    self->heads.count = 0;
    buffer_truncate(&self->values, 0);
    return error;
}

int builder_add(db_builder *self, const item_head *head, span value)
{
    APPEND(self->heads, *head);
    buffer_add_span(&self->values, value);
    self->count++;
    bool has_room = batch_size(self) < BATCH_SIZE && self->heads.count < BATCH_ITEMS;
    return has_room ? 0 : builder_flush(self);
}

int builder_publish(db_builder *self, const char *path)
{
    bool synced = self->count == 0 || fdatasync(self->file.descriptor) == 0;
    return synced && rename(self->file.path, path) == 0 ? 0 : errno;
}

void builder_free(db_builder *self)
{
    LIST_FREE(self->heads);
    buffer_free(&self->values);
}
