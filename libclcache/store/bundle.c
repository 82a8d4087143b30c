#include "store/bundle.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/lock.h"
#include "store/draft.h"
#include "store/fault.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char magic[16] = "clcache bundle\n";

enum { TRAILER_SIZE = BUNDLE_TRAILER_SIZE, BLOCK_SIZE = 1 << 20 };

/* LMDB's files depend on the word size and the byte order. */
static uint32_t machine_kind(void)
{
    return 8 * sizeof(size_t) + (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
}

/* Each block is hashed behind the digest of those before it. */
static int checksum_file(btree_file file, uint64_t size, digest *sum)
{
    char *block = malloc(sizeof *sum + BLOCK_SIZE);
    int error = block ? 0 : ENOMEM;
    *sum = (digest){{0}};
    for (uint64_t at = 0; !error && at < size; at += BLOCK_SIZE) {
        size_t length = size - at < BLOCK_SIZE ? (size_t)(size - at) : BLOCK_SIZE;
        memcpy(block, sum, sizeof *sum);
        error = btree_file_read(file, at, block + sizeof *sum, length);
        if (!error)
            *sum = digest_of((span){block, sizeof *sum + length});
    }
    free(block);
    return error;
}

/* LMDB's magic number, near the start, tells a bundle that lost its end from some other file. */
static int blame_missing_trailer(btree_file file, uint64_t file_size)
{
    const uint32_t lmdb_magic = 0xBEEFC0DE;
    char start[32];
    size_t size = file_size < sizeof start ? (size_t)file_size : sizeof start;
    bool was_ours = size == 0 || (btree_file_read(file, 0, start, size) == 0 &&
                                  memmem(start, size, &lmdb_magic, sizeof lmdb_magic));
    return was_ours ? FAULT_NO_TRAILER : FAULT_FOREIGN;
}

bool bundle_ends(span tail)
{
    return tail.size >= TRAILER_SIZE &&
           memcmp(tail.data + tail.size - TRAILER_SIZE, magic, sizeof magic) == 0;
}

int bundle_check(btree_file file, bool thorough)
{
    char trailer[TRAILER_SIZE] = {0};
    uint64_t file_size;
    int error = btree_file_size(file, &file_size);
    if (!error && file_size >= TRAILER_SIZE)
        error = btree_file_read(file, file_size - TRAILER_SIZE, trailer, sizeof trailer);
    if (error)
        return error;
    reader in = {{trailer, sizeof trailer}, false};
    if (!bundle_ends(in.rest))
        return blame_missing_trailer(file, file_size);

    take_bytes(&in, sizeof magic);
    uint32_t format = take_u32(&in);
    uint32_t machine = take_u32(&in);
    uint64_t size = take_u64(&in);
    digest expected = take_digest(&in);
    if (!digest_equal(take_digest(&in), digest_of((span){trailer, TRAILER_SIZE - sizeof(digest)})))
        return FAULT_CHECKSUM;
    if (format != STORE_FORMAT)
        return FAULT_NEWER;
    if (machine != machine_kind())
        return FAULT_WORD_SIZE;
    if (size != file_size - TRAILER_SIZE)
        return FAULT_TRUNCATED;
    digest found = expected;
    error = thorough ? checksum_file(file, size, &found) : 0;
    return error || digest_equal(found, expected) ? error : FAULT_CHECKSUM;
}

static int add_trailer(int descriptor)
{
    off_t size = lseek(descriptor, 0, SEEK_END);
    digest sum;
    int error =
        size < 0 ? errno : checksum_file((btree_file){.descriptor = descriptor}, (uint64_t)size, &sum);
    if (error)
        return error;
    buffer trailer = {0};
    buffer_add(&trailer, magic, sizeof magic);
    put_u32(&trailer, STORE_FORMAT);
    put_u32(&trailer, machine_kind());
    put_u64(&trailer, (uint64_t)size);
    put_digest(&trailer, sum);
    put_digest(&trailer, digest_of(buffer_span(&trailer)));
    if (!file_size_allowed((uint64_t)size + TRAILER_SIZE))
        error = EFBIG;
    else
        error = trailer.failed ? ENOMEM : file_write_to(descriptor, buffer_span(&trailer));
    buffer_free(&trailer);
    return error;
}

struct store_export {
    draft draft;
    buffer path;
    buffer draft_path;
    char nameless[32]; /* the way to a draft that has no name yet */
};

/* A file without a name leaves nothing behind when the process is killed. Not every file system makes them.
 */
static bool open_nameless(store_export *self)
{
    buffer folder = {0};
    buffer_format(&folder, "%.*s.", SPAN_ARGS(path_folder(self->path.data)));
    int descriptor = lock_open(buffer_text(&folder), O_RDWR | O_TMPFILE, 0644);
    buffer_free(&folder);
    snprintf(self->nameless, sizeof self->nameless, "/proc/self/fd/%d", descriptor);
    bool usable = file_is_at(descriptor, self->nameless);
    if (usable)
        self->draft.file = (database_file){self->nameless, descriptor};
    else
        lock_close(descriptor);
    return usable;
}

static int give_name(store_export *self)
{
    database_file *file = &self->draft.file;
    if (file->path != self->nameless)
        return 0;
    /* The long part of the sync comes before there is a name to leave behind. */
    if (fdatasync(file->descriptor) != 0 ||
        linkat(AT_FDCWD, file->path, AT_FDCWD, self->draft_path.data, AT_SYMLINK_FOLLOW) != 0)
        return errno;
    file->path = self->draft_path.data;
    return 0;
}

static int open_draft(store_export *self, const char *path)
{
    /* The rename must not replace a device, such as /dev/stdout. */
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return S_ISDIR(status.st_mode) ? EISDIR : FILE_NOT_REGULAR;
    buffer_add_text(&self->path, path);
    buffer_format(&self->draft_path, "%s.%llx.tmp", path, (unsigned long long)clock_wall());
    if (self->path.failed || self->draft_path.failed)
        return ENOMEM;
    if (open_nameless(self))
        return 0;
    self->draft.file.path = self->draft_path.data;
    self->draft.file.descriptor = lock_open(self->draft_path.data, O_RDWR | O_CREAT | O_EXCL, 0644);
    return self->draft.file.descriptor < 0 ? errno : 0;
}

store_export *store_export_begin(const char *path, reason *why)
{
    store_export *self = malloc(sizeof *self);
    if (self)
        *self = (store_export){.draft.file.descriptor = -1};
    if (fault_report(self ? open_draft(self, path) : ENOMEM, "write", path, why))
        return self;
    store_export_free(self);
    return NULL;
}

bool store_export_add(store_export *self, const store_item *item, reason *why)
{
    item_head head = records_describe(item->key, item->value, item->keep, 0);
    return fault_report(draft_add(&self->draft, &head, item->value), "write", self->path.data, why);
}

bool store_export_finish(store_export *self, reason *why)
{
    int error = draft_flush(&self->draft);
    if (!error)
        error = add_trailer(self->draft.file.descriptor);
    if (!error)
        error = give_name(self);
    if (!error)
        error = draft_publish(&self->draft, self->path.data);
    return fault_report(error, "write", self->path.data, why);
}

void store_export_free(store_export *self)
{
    if (!self)
        return;
    if (self->draft.file.descriptor >= 0)
        unlink(self->draft_path.data);
    lock_close(self->draft.file.descriptor);
    draft_free(&self->draft);
    buffer_free(&self->path);
    buffer_free(&self->draft_path);
    free(self);
}
