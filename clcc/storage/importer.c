#include "storage/importer.h"

#include "cache/named.h"
#include "cli/command.h"
#include "run/child.h"

#include <fcntl.h>
#include <unistd.h>

enum { BATCH_SIZE = 4 << 20 };

importer importer_begin(store *local)
{
    return (importer){.accepted.to = local};
}

static bool merge_item(void *user, size_t index, span present, buffer *merged)
{
    import_batch *batch = user;
    bool changed = program_merge(present, batch->items.items[index].value, merged);
    batch->stored += changed;
    return changed;
}

static void flush(importer *self, import_batch *batch)
{
    reader values = {buffer_span(&batch->values), false};
    EACH (item, batch->items)
        item->value = take_bytes(&values, item->value.size);
    size_t count = batch->items.count;
    size_t stored_before = batch->stored;
    if (!self->failed && count > 0)
        self->failed = !store_update_all(batch->to, batch->items.items, count, merge_item, batch, &self->why);
    batch->stored = self->failed ? stored_before : batch->stored;
    LIST_FREE(batch->items);
    buffer_free(&batch->values);
}

static bool add(importer *self, import_batch *batch, const store_item *item)
{
    if (batch->values.size + item->value.size > BATCH_SIZE)
        flush(self, batch);
    must(APPEND(batch->items, *item));
    must(buffer_add(&batch->values, item->value.data, item->value.size));
    return !self->failed;
}

static bool stage(importer *self, const store_item *item)
{
    if (!self->staged.to && !self->failed &&
        scratch_make(&self->staging_folder, (scratch_needs){0}, &self->why))
        self->staged.to =
            must(store_open(self->staging_folder.path.data, store_max_size(self->accepted.to), false));
    self->failed |= !self->staged.to;
    return !self->failed && add(self, &self->staged, item);
}

bool importer_offer(importer *self, const store_item *item)
{
    buffer present = {0};
    bool is_new = !store_get(self->accepted.to, item->key, &present, NULL);
    buffer merged = {0};
    bool changes = !is_new && program_merge(buffer_span(&present), item->value, &merged);
    buffer_free(&merged);
    buffer_free(&present);
    self->offered++;
    if (is_new)
        return add(self, &self->accepted, item);
    return changes ? stage(self, item) : !self->failed;
}

/* Removes from the staging cache the entries that their driver refuses. Entries for a device that is not
 * present cannot be checked, and stay. False when the check could not be started. */
static bool drop_refused(const char *folder)
{
    enum { NOT_STARTED = 127 };
    pid_t child = child_start();
    if (child == 0) {
        int sink = open("/dev/null", O_WRONLY | O_CLOEXEC);
        if (sink >= 0 && dup2(sink, STDOUT_FILENO) >= 0 && dup2(sink, STDERR_FILENO) >= 0)
            execl("/proc/self/exe", "clcc", "verify", "--load", "--repair", "--cache", folder, (char *)NULL);
        _exit(NOT_STARTED);
    }
    return child_imitate(child_wait(child)) != NOT_STARTED;
}

static bool accept_item(void *user, const store_item *item)
{
    importer *self = user;
    return add(self, &self->accepted, item);
}

bool importer_finish(importer *self)
{
    flush(self, &self->staged);
    if (self->staged.to && !self->failed) {
        bool read =
            drop_refused(self->staging_folder.path.data)
                ? store_each(self->staged.to, accept_item, self, &self->why)
                : because(&self->why,
                          "cannot start /proc/self/exe to check the entries that would replace local ones");
        self->failed |= !read;
    }
    flush(self, &self->accepted);
    store_close(self->staged.to);
    scratch_remove(&self->staging_folder);
    return !self->failed;
}
