/* The functions of driver/code.h that list what an archive holds, or make one archive from others. */
#include "driver/pocl/pocl.h"

#include <string.h>

#define KEY_FILE "/clcache.key"

static void list_kernel(const pocl_kernel *kernel, code_kernel_list *kernels, buffer *launch_sizes)
{
    code_kernel listed = {.name = kernel->name};
    memcpy(listed.required, kernel->required, sizeof listed.required);
    EACH (file, kernel->files) {
        if (!pocl_is_machine_code(*file))
            continue;
        span specialization = pocl_specialization_of(file);
        launch_size held = pocl_launch_size_of(kernel->name, specialization);
        bool is_size_independent = span_is(specialization, POCL_SIZE_INDEPENDENT);
        listed.has_size_independent_code |= is_size_independent;
        listed.num_launch_sizes += held.size[0] > 0;
        if (launch_sizes && (held.size[0] > 0 || is_size_independent))
            launch_sizes_add(launch_sizes, held);
    }
    APPEND(*kernels, listed);
}

bool code_list(span binary, code_kernel_list *kernels, buffer *launch_sizes)
{
    pocl_archive archive;
    bool known = pocl_archive_read(binary, &archive);
    if (known)
        EACH (kernel, archive.kernels)
            list_kernel(kernel, kernels, launch_sizes);
    pocl_archive_free(&archive);
    return known && !kernels->failed;
}

bool pocl_add_specialization(pocl_kernel *kernel, pocl_file file)
{
    span specialization = pocl_specialization_of(&file);
    size_t count = kernel->files.count;
    /* The size-independent code does not count toward the limit. */
    bool has_room = count < CODE_MAX_LAUNCH_SIZES || span_is(specialization, POCL_SIZE_INDEPENDENT) ||
                    (count == CODE_MAX_LAUNCH_SIZES && pocl_has_size_independent_code(kernel));
    return has_room && !pocl_find_specialization(kernel, specialization) && pocl_is_machine_code(file) &&
           APPEND(kernel->files, file);
}

static bool add_code_of(span binary, pocl_archive *to, const table *positions)
{
    pocl_archive from;
    bool gained = false;
    size_t position = 0;
    if (pocl_archive_read(binary, &from))
        EACH (kernel, from.kernels)
            if (table_get(positions, kernel->name, &position))
                EACH (file, kernel->files)
                    gained |= pocl_add_specialization(to->kernels.items + position, *file);
    pocl_archive_free(&from);
    return gained;
}

bool code_merge(span binary, const span *others, size_t count, buffer *out)
{
    pocl_archive archive;
    table positions = {0};
    bool gained = false;
    if (pocl_archive_read(binary, &archive)) {
        pocl_index_kernels(&archive, &positions);
        for (size_t i = 0; i < count; i++)
            gained |= add_code_of(others[i], &archive, &positions);
    }
    if (gained)
        pocl_archive_write(&archive, NULL, out);
    table_free(&positions);
    pocl_archive_free(&archive);
    return gained && !out->failed;
}

bool code_cut(span binary, span kernel, buffer *out)
{
    pocl_archive archive;
    bool known = pocl_archive_read(binary, &archive);
    EACH (each, archive.kernels) {
        each->left_out = !span_equal(each->name, kernel);
        each->files.count = 0;
    }
    if (known)
        pocl_archive_write(&archive, &(digest){{0}}, out);
    pocl_archive_free(&archive);
    return known && !out->failed;
}

/* The name depends on the bitcode and not on the machine code. So a binary that gains specializations keeps
 * its folder, and only the new files need to be written. */
digest pocl_folder_name(const pocl_archive *archive, span origin, bool is_open)
{
    const pocl_file *bitcode = pocl_archive_bitcode(archive);
    const digest parts[] = {
        digest_of(bitcode ? bitcode->content : archive->head), digest_of(origin), {{is_open}}};
    return digest_of((span){(const char *)parts, sizeof parts});
}

bool code_hand_out(span binary, span origin, digest key, buffer *out)
{
    pocl_archive archive;
    bool known = pocl_archive_read(binary, &archive) && archive.groups.count > 0;
    pocl_file mark = {span_of(KEY_FILE), digest_span(&key)};
    if (known && APPEND(archive.files, mark)) {
        digest name = pocl_folder_name(&archive, origin, true);
        archive.groups.items[archive.groups.count - 1]++;
        pocl_archive_write(&archive, &name, out);
    }
    out->failed |= archive.files.failed;
    pocl_archive_free(&archive);
    return known;
}

bool code_find_key(span binary, digest *key)
{
    pocl_archive archive;
    bool found = false;
    if (pocl_archive_read(binary, &archive))
        EACH (file, archive.files)
            if (span_is(file->path, KEY_FILE) && (found = file->content.size == sizeof *key))
                memcpy(key, file->content.data, sizeof *key);
    pocl_archive_free(&archive);
    return found;
}

bool code_is_open(span binary)
{
    pocl_archive archive;
    bool is_open = pocl_archive_read(binary, &archive) && pocl_archive_bitcode(&archive);
    pocl_archive_free(&archive);
    return is_open;
}

code_form code_mixed_form(span binary)
{
    pocl_archive archive;
    bool shares_variables = false;
    if (pocl_archive_read(binary, &archive))
        EACH (file, archive.files)
            shares_variables |= span_starts_with(file->path, "/" POCL_INITIALIZER "/");
    pocl_archive_free(&archive);
    return shares_variables ? CODE_OPEN : CODE_SEALED;
}
