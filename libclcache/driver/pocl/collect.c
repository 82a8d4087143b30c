/* Reads the specializations that PoCL has compiled into a program's folder, and adds them to the archive. */
#include "base/clock.h"
#include "base/file.h"
#include "base/unpacked.h"
#include "driver/pocl/pocl.h"

#include <string.h>
#include <unistd.h>

#define MAX_SPECIALIZATION_SIZE ((size_t)256 << 20)

typedef struct {
    void (*visit)(void *user, const char *path);
    void *user;
    int depth;
    const char *kernel; /* the name of the kernel's folder */
} walk;

/* Whether a file is called KERNEL.so, the name that PoCL gives it once it is whole. PoCL may shorten a long
 * name differently for the folder and for the file, so only the start that both keep is compared. */
static bool is_named_for(const char *kernel, const char *file)
{
    enum { ALWAYS_KEPT = 18 };
    size_t stem = strlen(kernel);
    const char *ending = strrchr(file, '.');
    return ending && strcmp(ending, ".so") == 0 && (stem > ALWAYS_KEPT || file + stem == ending) &&
           strncmp(file, kernel, stem < ALWAYS_KEPT ? stem : ALWAYS_KEPT) == 0;
}

/* Visits each KERNEL/SPECIALIZATION/KERNEL.so. */
static void walk_item(void *user, const char *path, const char *name)
{
    const walk *self = user;
    walk below = {self->visit, self->user, self->depth + 1, self->depth == 0 ? name : self->kernel};
    if (self->depth < 2 && strcmp(name, POCL_INITIALIZER) != 0)
        folder_each(path, walk_item, &below);
    else if (self->depth == 2 && is_named_for(self->kernel, name))
        self->visit(self->user, path);
}

static void count_one(void *count, const char *path)
{
    (void)path;
    ++*(size_t *)count;
}

size_t code_count(const char *folder)
{
    size_t count = 0;
    folder_each(folder, walk_item, &(walk){count_one, &count, 0, ""});
    return count;
}

/* code_disown() writes this file, and only files that are newer than it are collected. */
#define DISOWNED "%s/disowned"

void code_disown(const char *folder)
{
    buffer path = {0};
    buffer_format(&path, DISOWNED, folder);
    file_replace(buffer_text(&path), span_of("\n"), 0600);
    buffer_free(&path);
}

/* Returns when the file was last written, or 0 if it is missing. */
static uint64_t time_of(const char *path)
{
    struct stat status = {0};
    stat(path, &status);
    return (uint64_t)status.st_mtim.tv_sec * SECOND + (uint64_t)status.st_mtim.tv_nsec;
}

typedef struct {
    pocl_archive archive;
    uint64_t disowned;
    size_t folder_size;
    table positions;    /* of the archive's kernels, by name */
    table paths;        /* of the files that the archive has already */
    LIST(buffer) owned; /* the paths and contents that were read */
    uint64_t bytes;
    bool gained;
    void (*found)(void *user, launch_size each, uint64_t written);
    void *user;
} collector;

static pocl_kernel *find_kernel(const collector *self, span name)
{
    size_t position = 0;
    return table_get(&self->positions, name, &position) ? self->archive.kernels.items + position : NULL;
}

/* Finds a shared object's kernel from the name of the function that it defines. */
static pocl_kernel *find_kernel_by_symbol(const collector *self, span object)
{
    const size_t prefix = strlen(POCL_SYMBOL_PREFIX);
    const size_t suffix = strlen(POCL_SYMBOL_SUFFIX);
    pocl_kernel *kernel = NULL;
    for (span text; !kernel && span_split(&object, '\0', &text);) {
        const char *start = memmem(text.data, text.size, POCL_SYMBOL_PREFIX, prefix);
        span rest = start ? span_from(text, (size_t)(start - text.data) + prefix) : span_of("");
        if (rest.size > suffix && span_is(span_from(rest, rest.size - suffix), POCL_SYMBOL_SUFFIX))
            kernel = find_kernel(self, (span){rest.data, rest.size - suffix});
    }
    return kernel;
}

/* In a path, PoCL 5 and later replace the end of a long kernel name with a dot and a hash. The name of the
 * function stays whole. */
static pocl_kernel *owner_of(const collector *self, pocl_file file)
{
    span rest = span_from(file.path, 1);
    span folder = span_of("");
    span_split(&rest, '/', &folder);
    return span_contains(folder, ".") ? find_kernel_by_symbol(self, file.content) : find_kernel(self, folder);
}

static void collect_one(void *user, const char *path)
{
    collector *self = user;
    uint64_t written = 0;
    buffer read[2] = {{0}};
    buffer_add_text(&read[0], path + self->folder_size);
    if (table_get(&self->paths, buffer_span(&read[0]), NULL) || (written = time_of(path)) <= self->disowned ||
        file_read(path, MAX_SPECIALIZATION_SIZE, &read[1]) ||
        !APPEND_ARRAY(self->owned, read, LENGTH(read))) {
        buffer_free(&read[0]);
        buffer_free(&read[1]);
        return;
    }
    pocl_file file = {buffer_span(&read[0]), buffer_span(&read[1])};
    if (!pocl_is_machine_code(file)) {
        unlink(path); /* PoCL would abort on it. */
        return;
    }
    pocl_kernel *kernel = owner_of(self, file);
    if (!kernel)
        return;
    self->gained |= pocl_add_specialization(kernel, file);
    self->bytes += file.content.size;
    if (self->found)
        self->found(self->user, pocl_launch_size_of(kernel->name, pocl_specialization_of(&file)), written);
}

bool code_collect(span binary, const char *folder, uint64_t limit, buffer *out,
                  void (*found)(void *user, launch_size each, uint64_t written), void *user)
{
    collector state = {.folder_size = strlen(folder), .found = found, .user = user};
    buffer path = {0};
    buffer_format(&path, DISOWNED, folder);
    state.disowned = time_of(buffer_text(&path));
    buffer_free(&path);
    if (pocl_archive_read(binary, &state.archive)) {
        pocl_index_kernels(&state.archive, &state.positions);
        EACH (kernel, state.archive.kernels)
            EACH (file, kernel->files)
                table_set(&state.paths, file->path, 0);
        folder_each(folder, walk_item, &(walk){collect_one, &state, 0, ""});
    }
    if (state.gained)
        pocl_archive_write(&state.archive, NULL, out);
    buffer root = {0};
    if (state.bytes > 0)
        unpacked_grew(pocl_folder_above(folder, 1, &root), state.bytes, limit);
    buffer_free(&root);
    EACH (each, state.owned)
        buffer_free(each);
    LIST_FREE(state.owned);
    table_free(&state.positions);
    table_free(&state.paths);
    pocl_archive_free(&state.archive);
    return state.gained && !out->failed;
}
