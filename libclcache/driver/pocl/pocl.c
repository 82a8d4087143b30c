/* The tables of driver/driver.h for PoCL.
 *
 * PoCL builds a program only as far as LLVM bitcode. It compiles a specialization of a kernel at the first
 * launch with each launch size, and keeps that as a shared object in its cache. Its binary is an archive of
 * those files and of the bitcode. */
#include "driver/pocl/pocl.h"

#include "base/file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* To learn a binary's size, PoCL 3.1 to 7.1 write it to 256 MiB from a malloc() that they do not check. */
#define QUERY_ROOM ((size_t)(256 + 64) << 20)

static bool why_absent(reason *why)
{
    buffer path = {0};
    pocl_add_cache_folder(&path);
    bool blocked = access(buffer_text(&path), F_OK) != 0 && folder_make(buffer_text(&path)) != 0;
    if (blocked)
        reason_set(why,
                   "PoCL lists no device when it cannot create %s; set POCL_CACHE_DIR to a writable folder",
                   buffer_text(&path));
    buffer_free(&path);
    return blocked;
}

static const char *wants_scratch(void)
{
    buffer chosen = {0};
    buffer path = {0};
    pocl_add_cache_folder(&chosen);
    path_add_absolute(&path, buffer_text(&chosen));
    /* Without a home, PoCL would load code from a folder that all users share. */
    bool is_shared = !getenv("POCL_CACHE_DIR") && span_starts_with(buffer_span(&path), "/tmp/pocl/");
    /* We test the nearest folder that exists and create none, so that a machine without PoCL does not get
     * PoCL's folders. */
    for (char *slash; path.size > 1 && access(path.data, F_OK) != 0 && errno == ENOENT &&
                      (slash = strrchr(path.data, '/'));)
        buffer_truncate(&path, slash > path.data ? (size_t)(slash - path.data) : 1);
    bool usable = !is_shared && pocl_check_cache_folder(buffer_text(&path)) == 0;
    /* Root passes every check of permissions, so only an attempt shows that a folder such as /proc cannot be
     * written. */
    buffer_add_text(&path, "/.clcache-XXXXXX");
    usable = usable && !path.failed && mkdtemp(path.data) && rmdir(path.data) == 0;
    buffer_free(&chosen);
    buffer_free(&path);
    return usable ? NULL : "POCL_CACHE_DIR";
}

static void add_unpacked_root(buffer *path)
{
    pocl_add_cache_folder(path);
    buffer_format(path, "/%.*s", (int)strlen(POCL_OUR_FOLDERS) - 1, POCL_OUR_FOLDERS);
}

/* PoCL puts whatever is in its cache into the binary, even a file that is cut short or is still being
 * written. Only whole shared objects are kept. */
static void adopt(buffer *binary)
{
    pocl_archive archive;
    buffer adopted = {0};
    if (pocl_archive_read(buffer_span(binary), &archive)) {
        EACH (kernel, archive.kernels) {
            pocl_file_list all = kernel->files;
            kernel->files = (pocl_file_list){0};
            EACH (file, all)
                pocl_add_specialization(kernel, *file);
            LIST_FREE(all);
        }
        pocl_archive_write(&archive, NULL, &adopted);
        buffer_free(binary);
        *binary = adopted;
    }
    pocl_archive_free(&archive);
}

static const char *why_compiles(span binary)
{
    return span_starts_with(binary, "poclbin")
               ? "clcc does not know this version of PoCL's binary, so kernels compile at launch"
               : NULL;
}

#define COMMAS ",,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,"
static const driver_setting worker_settings[] = {{"POCL_CACHE_DIR", ""},
                                                 {"POCL_KERNEL_CACHE", "1"},
                                                 {POCL_SPECIALIZATION_VARIABLE, COMMAS COMMAS COMMAS},
                                                 {0}};

const driver pocl_cpu_driver = {
    .worker_settings = worker_settings,
    .keeps_argument_info = true,
    .query_room = QUERY_ROOM,
    .query_longest_name = 250,
    .why_absent = why_absent,
    .wants_scratch = wants_scratch,
    .add_unpacked_root = add_unpacked_root,
    .why_compiles = why_compiles,
    .adopt = adopt,
    .before_query = pocl_before_query,
    .complete = pocl_complete,
    .compile_kernel = pocl_compile_kernel,
    .choose_local_size = pocl_choose_local_size,
    .after_job = pocl_after_job,
};

/* PoCL's other back ends keep different files, so their binaries are stored as they are. */
const driver pocl_driver = {.query_room = QUERY_ROOM};
