/* Makes PoCL compile exactly the code that is asked for. This runs in a worker, whose PoCL cache is private.
 *
 * The only call that makes PoCL compile a kernel without running it is the query for the program's binary.
 * That query compiles size-independent code for every kernel, and then the specialization that a variable
 * names, but it skips each file that exists already. So we put a stub, which is a shared object with no code,
 * wherever a file is not wanted. No stub may ever reach an entry. */
#include "base/file.h"
#include "driver/library.h"
#include "driver/pocl/bitcode.h"
#include "driver/pocl/pocl.h"
#include "driver/program.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* This is set when PoCL has returned a binary in a format that we cannot read, and so cannot take the stubs
 * out of. No stubs are used after that. */
static bool is_format_unknown;

/* Appends a name as pocl_hash_clipped_name() shortens it. */
static void add_clipped(const device_info *device, const char *name, size_t limit, buffer *out)
{
    void (*start)(void *state);
    void (*add)(void *state, const char *data, size_t size);
    void (*end)(void *state, unsigned char *hash);
    if (strlen(name) <= limit || !(*(void **)&start = driver_library_symbol(device, "pocl_SHA1_Init")) ||
        !(*(void **)&add = driver_library_symbol(device, "pocl_SHA1_Update")) ||
        !(*(void **)&end = driver_library_symbol(device, "pocl_SHA1_Final"))) {
        buffer_add_text(out, name);
        return;
    }
    uint64_t state[32];
    unsigned char hash[20];
    start(state);
    add(state, name, strlen(name));
    end(state, hash);
    buffer_format(out, "%.*s.", (int)(limit - 2 * sizeof hash - 1), name);
    for (size_t i = 0; i < sizeof hash; i++)
        buffer_format(out, "%c%c", 'A' + (hash[i] & 15), 'A' + (hash[i] >> 4));
}

typedef struct {
    const device_info *device;
    buffer names; /* each ended by a NUL */
} stub_request;

static void link_stub(const stub_request *self, const char *stub, const char *folder, const char *name)
{
    /* Each pair is the longest name of a folder and of a file: in PoCL 7, in 6, in 5, and in earlier
     * versions. */
    static const size_t limits[][2] = {{59, 59}, {64, 59}, {255, 250}, {SIZE_MAX, SIZE_MAX}};
    buffer path = {0};
    for (size_t i = 0; i < (strlen(name) > limits[0][0] ? LENGTH(limits) : 1); i++) {
        buffer_truncate(&path, 0);
        buffer_format(&path, "%s/", folder);
        add_clipped(self->device, name, limits[i][0], &path);
        buffer_add_text(&path, "/" POCL_SIZE_INDEPENDENT "/");
        folder_make(buffer_text(&path));
        add_clipped(self->device, name, limits[i][1], &path);
        buffer_add_text(&path, ".so");
        /* If this fails, PoCL merely compiles more. */
        int ignored = symlink(stub, buffer_text(&path));
        (void)ignored;
    }
    buffer_free(&path);
}

static void add_stubs(void *user, const char *folder, const char *folder_name)
{
    (void)folder_name;
    const stub_request *self = user;
    const char *end = buffer_text(&self->names) + self->names.size;
    buffer symbols = {0};
    buffer stub = {0};
    buffer path = {0};
    for (const char *name = buffer_text(&self->names); name < end; name += strlen(name) + 1)
        buffer_format(&symbols, POCL_SYMBOL_PREFIX "%s" POCL_SYMBOL_SUFFIX "%c", name, '\0');
    pocl_write_stub(buffer_span(&symbols), &stub);
    buffer_format(&path, "%s/stub", folder);
    if (!symbols.failed && !stub.failed && !file_replace(buffer_text(&path), buffer_span(&stub), 0700))
        for (const char *name = buffer_text(&self->names); name < end; name += strlen(name) + 1)
            link_stub(self, buffer_text(&path), folder, name);
    buffer_free(&symbols);
    buffer_free(&stub);
    buffer_free(&path);
}

static void add_stubs_below(void *user, const char *path, const char *name)
{
    (void)name;
    folder_each(path, add_stubs, user);
}

/* The program's folder is two levels down in the cache, under a hash that we cannot compute. Every folder
 * there gets stubs, which is safe because the cache is emptied after each job. */
void pocl_before_query(const device_info *device, cl_program program)
{
    stub_request work = {.device = device};
    buffer top = {0};
    pocl_add_cache_folder(&top);
    if (!is_format_unknown && !program_kernel_names(program, &work.names) && work.names.size > 0) {
        for (char *separator = work.names.data; (separator = strchr(separator, ';'));)
            *separator++ = '\0';
        folder_each(buffer_text(&top), add_stubs_below, &work);
    }
    buffer_free(&work.names);
    buffer_free(&top);
}

static bool is_needed(const void *kernels, span name)
{
    /* PoCL adds calls to its own functions only when it compiles a kernel, so these may be used later. */
    bool may_be_pocls =
        span_starts_with(name, "_") || span_contains(name, "pocl") || span_contains(name, "printf");
    return may_be_pocls || table_get(kernels, name, NULL);
}

/* Bitcode keeps each function that is not static, whether it is used or not, and PoCL parses all of it for
 * each kernel that it compiles. With hashcat's headers that takes 0.4 s. `pruned` holds the new bitcode. */
static void prune_bitcode(const device_info *device, pocl_archive *archive, buffer *pruned)
{
    enum { WORTH_PRUNING = 64 << 10 };
    pocl_file *bitcode = pocl_archive_bitcode(archive);
    if (!bitcode || bitcode->content.size <= WORTH_PRUNING)
        return;
    table kernels = {0};
    pocl_index_kernels(archive, &kernels);
    if (!kernels.failed && bitcode_prune(device, bitcode->content, is_needed, &kernels, pruned))
        bitcode->content = buffer_span(pruned);
    table_free(&kernels);
}

static bool replace_binary(completion_job *job, const pocl_archive *archive)
{
    buffer written = {0};
    pocl_archive_write(archive, NULL, &written);
    buffer_free(&job->binary);
    job->binary = written;
    return !written.failed;
}

/* Takes the stubs out of the binary, and prunes its bitcode. */
completion_result pocl_complete(completion_job *job)
{
    pocl_archive archive;
    buffer pruned = {0};
    completion_result result = is_format_unknown ? COMPLETION_DRIVERS_OWN : COMPLETION_RETRY;
    if (pocl_archive_read(buffer_span(&job->binary), &archive)) {
        EACH (kernel, archive.kernels)
            kernel->files.count = 0;
        prune_bitcode(job->device, &archive, &pruned);
        result = replace_binary(job, &archive) ? COMPLETION_MACHINE_CODE : COMPLETION_FAILED;
    } else {
        is_format_unknown = true;
    }
    buffer_free(&pruned);
    pocl_archive_free(&archive);
    return result;
}

/* Tells PoCL which specialization to compile. PoCL 3.1 keeps a copy of the first value of the variable that
 * it reads, so setenv() would have no effect, and that copy is overwritten instead. To make room, a worker
 * starts with a row of commas in the variable, which PoCL takes for an empty list. */
static void name_specialization(const device_info *device, const char *specialization)
{
    char *(*option)(const char *name, const char *otherwise);
    *(void **)&option = driver_library_symbol(device, "pocl_get_string_option");
    char *value = option ? option(POCL_SPECIALIZATION_VARIABLE, NULL) : getenv(POCL_SPECIALIZATION_VARIABLE);
    size_t size = value ? strlen(value) : 0;
    if (size < strlen(specialization) || size == 0)
        return;
    memset(value, ',', size);
    for (size_t i = 0; specialization[i]; i++)
        value[i] = specialization[i];
}

static bool fits_device(completion_job *job, launch_size wanted)
{
    size_t limit = 0;
    clGetDeviceInfo(job->device->id, CL_DEVICE_MAX_WORK_GROUP_SIZE, sizeof limit, &limit, NULL);
    return (double)wanted.size[0] * (double)wanted.size[1] * (double)wanted.size[2] <= (double)limit ||
           because(&job->note, "that is past this device's limit of %zu work-items", limit);
}

static bool compile_placed(completion_job *job, const placed_code *placed, launch_size wanted)
{
    cl_program program;
    span binary = buffer_span(&placed->binary);
    int error = program_load(device_alone(job->context, job->device), &binary, job->options, &program);
    if (error)
        return because(&job->note, "PoCL refused its own binary: %s", clcache_strerror(error));
    stub_request work = {.device = job->device};
    if (wanted.size[0]) {
        buffer_format(&work.names, "%.*s%c", SPAN_ARGS(wanted.kernel), '\0');
        add_stubs(&work, buffer_text(&placed->folder), "");
        name_specialization(work.device, pocl_specialization_for(wanted).text);
    }
    size_t size;
    clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL);
    name_specialization(work.device, "");
    clReleaseProgram(program);
    buffer_free(&work.names);
    return true;
}

/* Replaces the job's binary with an archive that holds only the new specialization. The stub is not among the
 * collected files, because it does not pass for machine code. */
static bool keep_specialization(completion_job *job, span collected, launch_size wanted)
{
    pocl_archive archive;
    bool found = false;
    if (pocl_archive_read(collected, &archive))
        EACH (kernel, archive.kernels)
            found |= pocl_find_specialization(kernel, span_of(pocl_specialization_for(wanted).text)) != NULL;
    EACH (file, archive.files)
        file->content = span_of("");
    found = found && replace_binary(job, &archive);
    pocl_archive_free(&archive);
    return found;
}

bool pocl_compile_kernel(completion_job *job, launch_size wanted)
{
    /* PoCL remembers what it has loaded by the folder's name and would not compile it again, so each job gets
     * a folder of its own. */
    static size_t jobs;
    char origin[24];
    snprintf(origin, sizeof origin, "%zu", jobs++);
    placed_code placed = {0};
    buffer collected = {0};
    span binary = buffer_span(&job->binary);
    bool done = fits_device(job, wanted) &&
                code_place(binary, span_of(origin), CODE_OPEN, UINT64_MAX, &placed, &job->note) &&
                compile_placed(job, &placed, wanted);
    if (done && !(code_collect(binary, buffer_text(&placed.folder), UINT64_MAX, &collected, NULL, NULL) &&
                  keep_specialization(job, buffer_span(&collected), wanted)))
        done = because(&job->note, "PoCL made no code; it needs a linker, which binutils has");
    buffer_free(&collected);
    placed_code_free(&placed);
    return done;
}

static void remove_item(void *user, const char *path, const char *name)
{
    (void)user;
    (void)name;
    folder_remove(path);
}

void pocl_after_job(void)
{
    buffer top = {0};
    pocl_add_cache_folder(&top);
    folder_each(buffer_text(&top), remove_item, NULL);
    buffer_free(&top);
}
