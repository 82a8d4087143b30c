#include "driver/pocl/archive.h"

#include "driver/image.h"

#include <stdio.h>
#include <string.h>

enum { KERNEL_COUNT_AT = 20, FOLDER_AT = 36, FOLDER_SIZE = 41, HAS_PROGRAM_VARIABLES = 2, SIZES_SIZE = 16 };

static bool is_inside(span path)
{
    return path.size > 0 && !span_contains(path, "/../") && !span_starts_with(path, "..") &&
           !memchr(path.data, '\0', path.size);
}

static bool read_files(span bytes, pocl_file_list *files)
{
    reader in = {bytes, false};
    while (in.rest.size > 0) {
        pocl_file file;
        file.path = take_span(&in);
        file.content = take_span(&in);
        if (in.overrun || !is_inside(file.path) || !APPEND(*files, file))
            return false;
    }
    return true;
}

static bool read_kernel(reader *in, pocl_kernel *kernel)
{
    uint64_t size = take_u64(in);
    uint64_t files_size = take_u64(in);
    kernel->metadata = take_bytes(in, size - SIZES_SIZE - files_size);
    reader metadata = {kernel->metadata, false};
    take_u32(&metadata); /* the size of the argument info */
    kernel->name = take_span(&metadata);
    take_u64(&metadata); /* the numbers of arguments and of local variables */
    for (size_t i = 0; i < 3; i++)
        kernel->required[i] = (size_t)take_u64(&metadata);
    return read_files(take_bytes(in, files_size), &kernel->files) && !metadata.overrun &&
           is_inside(kernel->name);
}

bool pocl_archive_read(span bytes, pocl_archive *out)
{
    *out = (pocl_archive){0};
    reader in = {bytes, false};
    bool sound = span_equal(take_bytes(&in, 8), (span){"poclbin", 8});
    take_u64(&in); /* the device's hash */
    uint32_t version = take_u32(&in);
    uint32_t kernels = take_u32(&in);
    uint64_t flags = take_u64(&in);
    uint32_t roots = take_u32(&in);
    out->folder = take_bytes(&in, FOLDER_SIZE);
    out->folder.size = strnlen(out->folder.data, out->folder.size);
    sound = sound && version >= 9 && version <= 12 && is_inside(out->folder);
    if (version > 9 && (flags & HAS_PROGRAM_VARIABLES))
        take_u64(&in);
    out->head = (span){bytes.data, bytes.size - in.rest.size};
    for (; sound && roots > 0; roots--)
        sound = read_files(take_bytes(&in, take_u64(&in)), &out->files) && !in.overrun &&
                APPEND(out->groups, (size_t){out->files.count});
    for (; sound && kernels > 0; kernels--) {
        pocl_kernel *kernel = PUSH(out->kernels);
        sound = kernel && read_kernel(&in, kernel);
    }
    return sound && reader_finished(&in);
}

void pocl_archive_free(pocl_archive *self)
{
    EACH (kernel, self->kernels)
        LIST_FREE(kernel->files);
    LIST_FREE(self->kernels);
    LIST_FREE(self->files);
    LIST_FREE(self->groups);
}

static uint64_t size_of_files(const pocl_file_list *files, size_t first, size_t end)
{
    uint64_t size = 0;
    for (size_t i = first; i < end; i++)
        size += 8 + files->items[i].path.size + files->items[i].content.size;
    return size;
}

static void write_files(const pocl_file_list *files, size_t first, size_t end, buffer *out)
{
    for (size_t i = first; i < end; i++) {
        put_span(out, files->items[i].path);
        put_span(out, files->items[i].content);
    }
    out->failed |= files->failed;
}

static void write_kernel(const pocl_kernel *kernel, buffer *out)
{
    size_t count = kernel->files.count;
    uint64_t files_size = size_of_files(&kernel->files, 0, count);
    put_u64(out, SIZES_SIZE + kernel->metadata.size + files_size);
    put_u64(out, files_size);
    buffer_add_span(out, kernel->metadata);
    write_files(&kernel->files, 0, count, out);
}

void pocl_archive_write(const pocl_archive *self, const digest *name, buffer *out)
{
    size_t start = out->size;
    uint32_t count = 0;
    EACH (kernel, self->kernels)
        count += !kernel->left_out;
    buffer_add(out, self->head.data, KERNEL_COUNT_AT);
    put_u32(out, count);
    buffer_add_span(out, span_from(self->head, KERNEL_COUNT_AT + 4));
    size_t first = 0;
    EACH (end, self->groups) {
        put_u64(out, size_of_files(&self->files, first, *end));
        write_files(&self->files, first, *end, out);
        first = *end;
    }
    EACH (kernel, self->kernels)
        if (!kernel->left_out)
            write_kernel(kernel, out);
    if (out->failed)
        return;

    _Static_assert(sizeof POCL_OUR_FOLDERS - 1 + sizeof(digest_hex) == FOLDER_SIZE,
                   "our name fills the field");
    char *folder = out->data + start + FOLDER_AT;
    memset(folder, 0, FOLDER_SIZE);
    digest_hex hex = digest_to_hex(name ? *name : digest_of(span_from(buffer_span(out), start)));
    memcpy(stpcpy(folder, POCL_OUR_FOLDERS), hex.text, sizeof hex.text);
}

pocl_file *pocl_archive_bitcode(const pocl_archive *self)
{
    pocl_file *first = self->files.count > 0 ? self->files.items : NULL;
    return first && span_is(first->path, "/program.bc") ? first : NULL;
}

void pocl_index_kernels(const pocl_archive *self, table *positions)
{
    for (size_t i = 0; i < self->kernels.count; i++)
        table_set(positions, self->kernels.items[i].name, i);
}

pocl_specialization pocl_specialization_for(launch_size wanted)
{
    pocl_specialization name = {POCL_SIZE_INDEPENDENT};
    if (wanted.size[0])
        snprintf(name.text, sizeof name.text, "%zu-%zu-%zu%s%s", wanted.size[0], wanted.size[1],
                 wanted.size[2], wanted.offset ? "" : "-goffs0", wanted.large ? "" : "-smallgrid");
    return name;
}

span pocl_specialization_of(const pocl_file *file)
{
    span rest = file->path;
    span piece = span_of("");
    for (int i = 0; i < 3; i++)
        span_split(&rest, '/', &piece);
    return piece;
}

launch_size pocl_launch_size_of(span kernel, span specialization)
{
    launch_size held = {kernel, .large = !span_contains(specialization, "-smallgrid"),
                        .offset = !span_contains(specialization, "-goffs0")};
    return launch_size_take(&specialization, '-', held.size) ? held : (launch_size){.kernel = kernel};
}

const pocl_file *pocl_find_specialization(const pocl_kernel *kernel, span specialization)
{
    EACH (file, kernel->files)
        if (span_equal(pocl_specialization_of(file), specialization) && pocl_is_machine_code(*file))
            return file;
    return NULL;
}

bool pocl_has_size_independent_code(const pocl_kernel *kernel)
{
    return pocl_find_specialization(kernel, span_of(POCL_SIZE_INDEPENDENT)) != NULL;
}

bool pocl_is_machine_code(pocl_file file)
{
    return file.path.size > 3 && span_is(span_from(file.path, file.path.size - 3), ".so") &&
           elf_image_size(file.content) > 0;
}
