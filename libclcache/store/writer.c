#include "store/writer.h"

#include "base/clock.h"
#include "base/lock.h"
#include "store/fault.h"

#include <fcntl.h>

/* How long a writer waits for others, in nanoseconds. After a time-out the cause is likely still there. */
#define PATIENCE UINT64_C(10000000000)
#define PATIENCE_WHEN_STALLED UINT64_C(200000000)

int writer_open(writer *self, store *cache, folder_use use)
{
    *self = (writer){.store = cache, .file = {cache->data.data, -1}};
    self->patience = cache->stalled ? PATIENCE_WHEN_STALLED : PATIENCE;
    uint64_t deadline = clock_now() + self->patience;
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
    } while (error == FAULT_REPLACED && clock_now() < deadline);
    return error;
}

bool writer_close(writer *self, int error, const char *action, reason *why)
{
    lock_close(self->file.descriptor);
    self->store->stalled = error == FAULT_BUSY;
    return fault_report(error, action, store_path(self->store), why);
}

int writer_commit(writer *self, uint64_t adds, database_work *work, void *user)
{
    return database_write(self->file, (write_plan){false, clock_now() + self->patience, adds}, work, user);
}
