#include "store/writer.h"

#include "base/clock.h"
#include "base/lock.h"
#include "store/fault.h"

#include <fcntl.h>

/* How long a writer waits for other processes. After one time-out its cause is probably still there, so later
 * writes give up sooner. */
#define TIMEOUT (10 * SECOND)
#define TIMEOUT_WHEN_STALLED (200 * MILLISECOND)

int writer_open(writer *self, store *cache, folder_use use)
{
    *self = (writer){.store = cache, .file = {cache->data.data, -1}};
    self->timeout = cache->stalled ? TIMEOUT_WHEN_STALLED : TIMEOUT;
    uint64_t deadline = clock_polling() + self->timeout;
    int error;
    do {
        struct stat file;
        lock_close(self->file.descriptor);
        self->file.descriptor = -1;
        error = store_check_folder(cache, use, &self->folder);
        if (!error)
            error = folder_open_file(&self->folder, self->file.path, O_RDWR | O_CREAT, &self->file.descriptor,
                                     &file);
        if (!error)
            error = database_lock(self->file, deadline);
    } while (error == FAULT_REPLACED && clock_polling() < deadline);
    return error;
}

bool writer_close(writer *self, int error, const char *action, reason *why)
{
    lock_close(self->file.descriptor);
    self->store->stalled = error == FAULT_BUSY;
    return fault_report(error, action, store_path(self->store), why);
}

int writer_read(writer *self, database_reading *work, void *user)
{
    return store_read_as_writer(self->store, self->file.descriptor, work, user);
}

int writer_commit(writer *self, uint64_t added_bytes, database_work *work, void *user)
{
    write_plan plan = {.deadline = clock_polling() + self->timeout, .added_bytes = added_bytes};
    return database_write(self->file, plan, work, user);
}
