/* Unpacks a binary into PoCL's cache. PoCL runs a kernel from a shared object in the folder that the binary
 * names. We choose that name, and write the files before PoCL would, because PoCL's own unpacking is slow and
 * unsafe: it syncs each file, trusts a file that is already there, and ignores a failed write, after which
 * version 3.1 aborts at the launch and 7.1 skips the launch. We compare existing files, and check each
 * write. */
#include "base/clock.h"
#include "base/file.h"
#include "base/scratch.h"
#include "base/unpacked.h"
#include "driver/pocl/pocl.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define ROOM_TO_COMPILE ((uint64_t)4 << 20)

static bool keeps_cache(void)
{
    const char *enabled = secure_getenv("POCL_KERNEL_CACHE");
    return !enabled || *enabled == '1';
}

/* This follows PoCL's pocl_cache_init_topdir(). */
void pocl_add_cache_folder(buffer *path)
{
    const char *chosen = secure_getenv("POCL_CACHE_DIR");
    const char *xdg = secure_getenv("XDG_CACHE_HOME");
    const char *home = secure_getenv("HOME");
    bool has_xdg = xdg && *xdg;
    if (chosen)
        buffer_add_text(path, chosen);
    else
        buffer_format(path, "%s%s/pocl/%s",
                      has_xdg ? xdg
                      : home  ? home
                              : "/tmp",
                      !has_xdg && home ? "/.cache" : "", keeps_cache() ? "kcache" : "uncached");
}

int pocl_check_cache_folder(const char *path)
{
    return scratch_check_place(path, (scratch_needs){.room = ROOM_TO_COMPILE, .executable = true});
}

static void add_folder(span name, buffer *folder)
{
    buffer path = {0};
    pocl_add_cache_folder(&path);
    buffer_format(&path, "/%.*s", SPAN_ARGS(name));
    path_add_absolute(folder, buffer_text(&path));
    folder->failed |= path.failed;
    buffer_free(&path);
}

bool code_folder_of(span binary, buffer *folder)
{
    pocl_archive archive;
    bool known = pocl_archive_read(binary, &archive);
    if (known)
        add_folder(archive.folder, folder);
    pocl_archive_free(&archive);
    return known && !folder->failed;
}

const char *pocl_folder_above(const char *folder, int levels, buffer *path)
{
    buffer_add_text(path, folder);
    for (; levels > 0 && path->size > 0; levels--)
        buffer_truncate(path, path_folder(path->data).size - 1);
    return buffer_text(path);
}

static int unpack_files(const pocl_file_list *files, const char *folder)
{
    int error = 0;
    buffer path = {0};
    EACH (file, *files) {
        buffer_truncate(&path, 0);
        buffer_format(&path, "%s%.*s", folder, SPAN_ARGS(file->path));
        error = error ? error : path.failed ? ENOMEM : file_ensure(path.data, file->content);
    }
    buffer_free(&path);
    return error;
}

static int unpack(const pocl_archive *archive, const char *folder)
{
    int error = unpack_files(&archive->files, folder);
    EACH (kernel, archive->kernels)
        if (!error && !kernel->left_out)
            error = unpack_files(&kernel->files, folder);
    return error;
}

/* Without bitcode PoCL cannot compile, so it runs the size-independent code for a new launch size. PoCL 3.1
 * asserts that the first group of files is there, so a placeholder takes the bitcode's place. */
void pocl_seal(pocl_archive *archive, code_form form)
{
    pocl_file *bitcode = pocl_archive_bitcode(archive);
    if (bitcode)
        *bitcode = (pocl_file){span_of("/sealed"), span_of("\n")};
    EACH (kernel, archive->kernels)
        kernel->left_out = form == CODE_STRICT && !pocl_has_size_independent_code(kernel);
}

/* With POCL_KERNEL_CACHE=0 a release removes the program's folder, so no other program may share it. */
static digest unique_name(void)
{
    static atomic_uint_fast64_t count;
    const uint64_t parts[] = {clock_wall(), (uint64_t)getpid(), (uintptr_t)&count, count++};
    return digest_of((span){(const char *)parts, sizeof parts});
}

static bool has_full_kernel(const pocl_archive *archive)
{
    EACH (kernel, archive->kernels)
        if (kernel->files.count >= CODE_MAX_LAUNCH_SIZES)
            return true;
    return false;
}

static int fill_folder(const pocl_archive *archive, code_form form, uint64_t limit, const placed_code *placed)
{
    const char *folder = buffer_text(&placed->folder);
    buffer root = {0};
    buffer top = {0};
    pocl_folder_above(folder, 1, &root);
    /* Once a kernel has reached its limit, further specializations pile up in the folder and nowhere else. So
     * the size limit is enforced now, while this process does not yet hold the folder and it can still be
     * removed. */
    if (form == CODE_OPEN && has_full_kernel(archive))
        unpacked_trim(buffer_text(&root), limit, 0);
    unpacked_hold(folder);
    bool is_new = access(folder, F_OK) != 0;
    int error = unpack(archive, folder);
    struct statvfs disk;
    if (!error && form == CODE_OPEN)
        error = pocl_check_cache_folder(pocl_folder_above(folder, 2, &top));
    else if (!error && statvfs(folder, &disk) == 0 && (disk.f_flag & ST_NOEXEC))
        error = EACCES;
    if (is_new)
        unpacked_grew(buffer_text(&root), placed->binary.size, limit);
    buffer_free(&root);
    buffer_free(&top);
    return error;
}

bool code_place(span binary, span origin, code_form form, uint64_t limit, placed_code *out, reason *why)
{
    *out = (placed_code){.is_transient = !keeps_cache()};
    pocl_archive archive;
    int error = pocl_archive_read(binary, &archive) ? 0 : EINVAL;
    if (!error) {
        digest name =
            out->is_transient ? unique_name() : pocl_folder_name(&archive, origin, form == CODE_OPEN);
        if (form != CODE_OPEN)
            pocl_seal(&archive, form);
        pocl_archive_write(&archive, &name, &out->binary);
        add_folder(span_of(POCL_OUR_FOLDERS), &out->folder);
        buffer_add_text(&out->folder, digest_to_hex(name).text);
        error = out->binary.failed || out->folder.failed ? ENOMEM : fill_folder(&archive, form, limit, out);
    }
    pocl_archive_free(&archive);
    return !error || because(why, "PoCL cannot run code from %s: %s; set POCL_CACHE_DIR to another folder",
                             buffer_text(&out->folder), file_strerror(error));
}

void placed_code_free(placed_code *self)
{
    buffer_free(&self->binary);
    buffer_free(&self->folder);
}

void code_restore(const placed_code *placed, const char *kernel)
{
    enum { NEVER_CLIPPED = 59 };
    pocl_archive archive;
    buffer path = {0};
    buffer_add_span(&path, buffer_span(&placed->folder));
    if (strlen(kernel) <= NEVER_CLIPPED)
        buffer_format(&path, "/%s/" POCL_SIZE_INDEPENDENT "/%s.so", kernel, kernel);
    bool is_there = access(buffer_text(&path), F_OK) == 0;
    buffer_free(&path);
    if (is_there)
        return;
    if (pocl_archive_read(buffer_span(&placed->binary), &archive))
        unpack(&archive, buffer_text(&placed->folder));
    pocl_archive_free(&archive);
}
