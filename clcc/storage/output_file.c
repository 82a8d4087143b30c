#include "storage/output_file.h"

#include "base/file.h"
#include "cli/extension.h"
#include "driver/binary_format.h"
#include "plan/depfile.h"
#include "plan/recording.h"
#include "storage/c_file.h"
#include "store/bundle.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum { SAMPLE_SIZE = 4096, MAGIC_SIZE = 8 };

/* A kind of file, which is recognized either by its first bytes or by its last. */
typedef struct {
    const char *name;
    const char *extension;
    bool (*starts)(span head);
    bool (*ends)(span tail);
    span example; /* A file with the same first bytes as this one is of the kind too. */
} file_kind;

static const struct {
    const char *extension;
    const char *content;
} known_extensions[] = {
    {".cl", "OpenCL source"},
    {".h", "a header"},
    {".json", "JSON"},
    {".spv", "SPIR-V"},
    {".spir", "SPIR"},
    {".bc", "LLVM bitcode"},
    {".ll", "LLVM assembly"},
    {".s", "assembly"},
    {".ptx", "PTX"},
    {".cubin", "an NVIDIA cubin"},
    {".hsaco", "an AMD code object"},
    {".bundle", "a bundle, which \"clcc export\" writes"},
    {RECORDING_EXTENSION, "a recording, which \"clcc run --record\" writes"},
};

static int check_name(const char *path, const file_kind *kind)
{
    for (size_t i = 0; i < LENGTH(known_extensions); i++)
        if (path_has_extension(path, known_extensions[i].extension) &&
            !span_is(span_of(kind->extension), known_extensions[i].extension))
            return complain(EXIT_USAGE, "%s is named like %s, but it would hold %s; end the name in %s", path,
                            known_extensions[i].content, kind->name, kind->extension);
    return EXIT_DONE;
}

static span read_sample(int descriptor, off_t from, char sample[SAMPLE_SIZE])
{
    ssize_t size = pread(descriptor, sample, SAMPLE_SIZE, from > 0 ? from : 0);
    return (span){sample, size > 0 ? (size_t)size : 0};
}

static bool is_of_kind(int descriptor, off_t size, const file_kind *kind)
{
    char sample[SAMPLE_SIZE];
    if (kind->ends)
        return kind->ends(read_sample(descriptor, size - SAMPLE_SIZE, sample));
    span head = read_sample(descriptor, 0, sample);
    return kind->starts(head) || (kind->example.size >= MAGIC_SIZE && head.size >= MAGIC_SIZE &&
                                  memcmp(head.data, kind->example.data, MAGIC_SIZE) == 0);
}

/* A pipe, a terminal, an empty file and the file that the shell opened as our output have nothing to lose. */
static bool holds_data(const char *path, struct stat *status)
{
    struct stat output;
    if (stat(path, status) != 0 || (fstat(STDOUT_FILENO, &output) == 0 && file_same(status, &output)))
        return false;
    return S_ISBLK(status->st_mode) || (S_ISREG(status->st_mode) && status->st_size > 0);
}

static int check(const char *path, const file_kind *kind, bool overwrite)
{
    struct stat status;
    if (overwrite || !holds_data(path, &status))
        return check_name(path, kind);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return complain(EXIT_USAGE, "%s is not overwritten, since it cannot be read: %s", path,
                        strerror(errno));
    bool is_ours = is_of_kind(descriptor, status.st_size, kind);
    close(descriptor);
    return is_ours
               ? check_name(path, kind)
               : complain(EXIT_USAGE,
                          "%s is not %s, and is not overwritten; choose another name, or give --overwrite",
                          path, kind->name);
}

static bool binary_starts(span head)
{
    return binary_extension(head) != NULL;
}

static const file_kind kinds[] = {
    [OUTPUT_BUNDLE] = {"a bundle", ".bundle", .ends = bundle_ends},
    [OUTPUT_RECORDING] = {"a recording", RECORDING_EXTENSION, .starts = recording_starts},
    [OUTPUT_DEPFILE] = {"a depfile", ".d", .starts = depfile_starts},
    [OUTPUT_EMBEDDING] = {"the C source of embedded kernels", ".c", .starts = c_file_starts},
    [OUTPUT_BINARY] = {"a driver's program binary", ".bin", .starts = binary_starts},
};

int output_check(const char *path, output_kind kind, bool overwrite)
{
    return check(path, &kinds[kind], overwrite);
}

bool output_holds(const char *path, output_kind kind)
{
    struct stat status;
    int descriptor =
        stat(path, &status) == 0 && S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    bool holds = descriptor >= 0 && is_of_kind(descriptor, status.st_size, &kinds[kind]);
    if (descriptor >= 0)
        close(descriptor);
    return holds;
}

int output_check_binary(const char *path, span binary, bool overwrite)
{
    const char *extension = binary_extension(binary);
    /* An unknown driver's binaries are recognized by their first bytes, unless they are ELF files. Otherwise
     * any executable would pass for one, and could be overwritten. */
    bool is_distinctive = !extension && !span_starts_with(binary, "\177ELF");
    file_kind kind = {kinds[OUTPUT_BINARY].name, extension ? extension : ".bin", binary_starts,
                      .example = is_distinctive ? binary : span_of("")};
    return check(path, &kind, overwrite);
}
