/* PoCL compiles a variant of a kernel at its first launch with each shape, and keeps it as a shared object in
 * its cache. Finishing puts those variants in the binary.
 *
 * A stored binary names a cache folder of its own, after its content. We write that folder before PoCL would:
 * PoCL syncs each file, and trusts one that is already there. We do neither, and compare instead. */
#include "driver/pocl/pocl.h"

#include "base/file.h"
#include "driver/image.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* To size a binary, PoCL 3.1 to 7.1 compile, and then write to 256 MiB from an unchecked malloc(). */
#define QUERY_ROOM ((size_t)(256 + 64) << 20)
#define MAX_VARIANT_SIZE ((size_t)256 << 20)

/* The middle of "/KERNEL/VARIANT/KERNEL.so". */
static span variant_in(span path)
{
    span piece = span_of("");
    for (int i = 0; i < 3; i++)
        span_split(&path, '/', &piece);
    return piece;
}

bool pocl_has_variant(const pocl_kernel *kernel, const char *name)
{
    EACH (pocl_file, file, kernel->files)
        if (span_is(variant_in(file->path), name))
            return true;
    return false;
}

/* As pocl_cache_init_topdir() decides it. False when PoCL keeps no cache, or keeps it in a shared folder. */
static bool add_cache_folder(buffer *path)
{
    const char *enabled = secure_getenv("POCL_KERNEL_CACHE");
    const char *chosen = secure_getenv("POCL_CACHE_DIR");
    const char *xdg = secure_getenv("XDG_CACHE_HOME");
    const char *home = secure_getenv("HOME");
    if (chosen)
        buffer_add_text(path, chosen);
    else if (xdg && *xdg)
        buffer_format(path, "%s/pocl/kcache", xdg);
    else if (home)
        buffer_format(path, "%s/.cache/pocl/kcache", home);
    return path->size > 0 && (!enabled || *enabled == '1');
}

static bool why_absent(reason *why)
{
    buffer path = {0};
    bool blocked = add_cache_folder(&path) && access(buffer_text(&path), F_OK) != 0 &&
                   folder_make(buffer_text(&path)) != 0;
    if (blocked)
        reason_set(why,
                   "PoCL lists no device when it cannot create %s; set POCL_CACHE_DIR to a writable folder",
                   buffer_text(&path));
    buffer_free(&path);
    return blocked;
}

/* Without a home, PoCL would load code from a folder that all users share. */
static const char *wants_scratch(void)
{
    buffer chosen = {0};
    buffer path = {0};
    add_cache_folder(&chosen);
    path_add_absolute(&path, buffer_text(&chosen));
    for (char *slash; path.size > 0 && access(path.data, F_OK) != 0 && errno == ENOENT &&
                      (slash = strrchr(path.data, '/')) && path.size > 1;)
        buffer_truncate(&path, slash > path.data ? (size_t)(slash - path.data) : 1);
    /* The nearest folder that exists is put to the test, so that a machine without PoCL gets none of its. */
    buffer_add_text(&path, path.size > 0 ? "/.clcache-XXXXXX" : "");
    bool usable = path.size > 0 && mkdtemp(path.data) && rmdir(path.data) == 0;
    buffer_free(&chosen);
    buffer_free(&path);
    return usable ? NULL : "POCL_CACHE_DIR";
}

bool pocl_add_place(const pocl_binary *binary, buffer *place)
{
    if (!add_cache_folder(place)) {
        buffer_truncate(place, 0);
        return false;
    }
    buffer_format(place, "/%.*s", SPAN_ARGS(binary->folder));
    return !place->failed;
}

static void locate(span bytes, buffer *place)
{
    pocl_binary binary;
    if (pocl_binary_read(bytes, &binary))
        pocl_add_place(&binary, place);
    pocl_binary_free(&binary);
}

static void unpack_files(const buffer *files, buffer *place)
{
    size_t place_size = place->size;
    EACH (pocl_file, file, *files) {
        buffer_add_span(place, file->path);
        if (!place->failed)
            file_ensure(buffer_text(place), file->content);
        buffer_truncate(place, place_size);
    }
}

/* Whatever fails here, PoCL does itself. */
static void prepare(span bytes)
{
    pocl_binary binary;
    buffer place = {0};
    if (pocl_binary_read(bytes, &binary) && pocl_binary_is_renamed(&binary) &&
        pocl_add_place(&binary, &place)) {
        unpack_files(&binary.files, &place);
        EACH (pocl_kernel, kernel, binary.kernels)
            unpack_files(&kernel->files, &place);
    }
    buffer_free(&place);
    pocl_binary_free(&binary);
}

bool pocl_rewrite(const pocl_binary *binary, buffer *bytes)
{
    buffer out = {0};
    pocl_binary_write(binary, true, &out);
    bool written = !out.failed;
    buffer_free(written ? bytes : &out);
    if (written)
        *bytes = out;
    return written;
}

/* The query takes whatever is in PoCL's cache, where a file may be cut short or still being written. */
static void adopt(buffer *bytes)
{
    pocl_binary binary;
    if (pocl_binary_read(buffer_span(bytes), &binary)) {
        EACH (pocl_kernel, kernel, binary.kernels) {
            size_t kept = 0;
            EACH (pocl_file, file, kernel->files)
                if (elf_image_size(file->content) > 0 && span_contains(file->path, ".so"))
                    ITEMS(pocl_file, kernel->files)[kept++] = *file;
            buffer_truncate(&kernel->files, kept * sizeof(pocl_file));
        }
        pocl_rewrite(&binary, bytes);
    }
    pocl_binary_free(&binary);
}

typedef struct {
    pocl_kernel *kernel;
    size_t place_size;
    buffer owned; /* of buffer: the paths and contents that were read */
    bool gained;
} harvest;

static void collect_variant(void *user, const char *folder, const char *name)
{
    harvest *self = user;
    if (pocl_has_variant(self->kernel, name))
        return;
    buffer read[2] = {{0}};
    buffer_format(&read[0], "%s/%.*s.so", folder, SPAN_ARGS(self->kernel->name));
    if (!read[0].failed && !file_read(buffer_text(&read[0]), MAX_VARIANT_SIZE, &read[1]) &&
        elf_image_size(buffer_span(&read[1])) > 0 && buffer_add(&self->owned, read, sizeof read)) {
        pocl_file file = {span_from(buffer_span(&read[0]), self->place_size), buffer_span(&read[1])};
        buffer_add(&self->kernel->files, &file, sizeof file);
        self->gained = true;
        return;
    }
    buffer_free(&read[0]);
    buffer_free(&read[1]);
}

bool pocl_collect(const char *place, buffer *bytes)
{
    pocl_binary binary;
    harvest found = {.place_size = strlen(place)};
    if (pocl_binary_read(buffer_span(bytes), &binary))
        EACH (pocl_kernel, kernel, binary.kernels) {
            buffer folder = {0};
            buffer_format(&folder, "%s/%.*s", place, SPAN_ARGS(kernel->name));
            found.kernel = kernel;
            folder_each(buffer_text(&folder), collect_variant, &found);
            buffer_free(&folder);
        }
    bool gained = found.gained && pocl_rewrite(&binary, bytes);
    EACH (buffer, each, found.owned)
        buffer_free(each);
    buffer_free(&found.owned);
    pocl_binary_free(&binary);
    return gained;
}

static void list_shapes(span bytes, buffer *set)
{
    pocl_binary binary;
    if (pocl_binary_read(bytes, &binary))
        EACH (pocl_kernel, kernel, binary.kernels)
            EACH (pocl_file, file, kernel->files) {
                span name = variant_in(file->path);
                shape held = {kernel->name, .large = !span_contains(name, "-smallgrid"),
                              .offset = !span_contains(name, "-goffs0")};
                if (shape_take_size(&name, '-', held.size))
                    shapes_add(set, held);
            }
    pocl_binary_free(&binary);
}

static const driver_setting worker_settings[] = {
    {"POCL_CACHE_DIR", ""}, {"POCL_KERNEL_CACHE", "1"}, {"POCL_BINARY_SPECIALIZE_WG", NULL}, {0}};

const driver pocl_cpu_driver = {
    .worker_settings = worker_settings,
    .keeps_argument_info = true,
    .query_room = QUERY_ROOM,
    .why_absent = why_absent,
    .wants_scratch = wants_scratch,
    .adopt = adopt,
    .prepare = prepare,
    .locate = locate,
    .collect = pocl_collect,
    .list_shapes = list_shapes,
    .finish = pocl_finish,
};

/* Its other back ends keep other files, and get the plain path. */
const driver pocl_driver = {.query_room = QUERY_ROOM};
