/* Writing a bundle, which appears under its name only when it is whole. */
#include "base/file.h"
#include "base/lock.h"
#include "store/builder.h"
#include "store/bundle.h"
#include "store/fault.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct store_export {
    db_builder builder;
    buffer path;           /* of the bundle */
    buffer temporary_path; /* which is renamed to `path` at the end */
    char unnamed[32];      /* the /proc path of a file that has no name yet */
};

/* A file without a name leaves nothing behind when the process is killed. Returns false on a file system that
 * cannot make one. */
static bool open_unnamed(store_export *self)
{
    buffer folder = {0};
    buffer_format(&folder, "%.*s.", SPAN_ARGS(path_folder(self->path.data)));
    int descriptor = lock_open(buffer_text(&folder), O_RDWR | O_TMPFILE, 0644);
    buffer_free(&folder);
    snprintf(self->unnamed, sizeof self->unnamed, "/proc/self/fd/%d", descriptor);
    bool usable = file_is_at(descriptor, self->unnamed);
    if (usable)
        self->builder.file = (database_file){self->unnamed, descriptor};
    else
        lock_close(descriptor);
    return usable;
}

static int give_name(store_export *self)
{
    database_file *file = &self->builder.file;
    if (file->path != self->unnamed)
        return 0;
    /* The sync is slow, so it is done while being killed would still leave nothing behind. */
    if (fdatasync(file->descriptor) != 0 ||
        linkat(AT_FDCWD, file->path, AT_FDCWD, self->temporary_path.data, AT_SYMLINK_FOLLOW) != 0)
        return errno;
    file->path = self->temporary_path.data;
    return 0;
}

/* Appends the path of the file to replace. The final rename must not replace a device or a symbolic link:
 * /dev/stdout, for one, is a link that may lead to a regular file. */
static int add_destination(buffer *out, const char *path)
{
    struct stat status;
    bool is_link = lstat(path, &status) == 0 && S_ISLNK(status.st_mode);
    int error = stat(path, &status) == 0 ? file_check_regular(&status) : is_link ? errno : 0;
    if (error)
        return error;
    char *real = is_link ? realpath(path, NULL) : NULL;
    if (is_link && !real)
        return errno;
    buffer_add_text(out, real ? real : path);
    free(real);
    return 0;
}

static int open_output(store_export *self, const char *path)
{
    int error = add_destination(&self->path, path);
    if (error)
        return error;
    path_add_temporary(&self->temporary_path, buffer_text(&self->path));
    if (self->path.failed || self->temporary_path.failed)
        return ENOMEM;
    if (open_unnamed(self))
        return 0;
    self->builder.file.path = self->temporary_path.data;
    self->builder.file.descriptor = lock_open(self->temporary_path.data, O_RDWR | O_CREAT | O_EXCL, 0644);
    return self->builder.file.descriptor < 0 ? errno : 0;
}

store_export *store_export_begin(const char *path, reason *why)
{
    store_export *self = malloc(sizeof *self);
    if (self)
        *self = (store_export){.builder.file.descriptor = -1};
    if (fault_report(self ? open_output(self, path) : ENOMEM, "write", path, why))
        return self;
    store_export_free(self);
    return NULL;
}

bool store_export_add(store_export *self, const store_item *item, reason *why)
{
    item_head head = records_describe(item->key, item->value, item->keep, 0);
    return fault_report(builder_add(&self->builder, &head, item->value), "write", self->path.data, why);
}

bool store_export_finish(store_export *self, reason *why)
{
    int error = builder_flush(&self->builder);
    if (!error)
        error = bundle_add_trailer(self->builder.file.descriptor);
    if (!error)
        error = give_name(self);
    if (!error)
        error = builder_publish(&self->builder, self->path.data);
    return fault_report(error, "write", self->path.data, why);
}

void store_export_free(store_export *self)
{
    if (!self)
        return;
    if (self->builder.file.descriptor >= 0)
        unlink(self->temporary_path.data);
    lock_close(self->builder.file.descriptor);
    builder_free(&self->builder);
    buffer_free(&self->path);
    buffer_free(&self->temporary_path);
    free(self);
}
