/* `clcc bundle` and `clcc embed`: a build whose results go into a bundle, or into a C file to link. */
#include "base/file.h"
#include "base/scratch.h"
#include "compile/results.h"
#include "plan/depfile.h"
#include "plan/planner.h"
#include "remote/sync.h"
#include "storage/c_file.h"
#include "storage/output_file.h"
#include "storage/package.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { C_FILE, BUNDLE, DEPFILE, NUM_OUTPUTS };

typedef struct {
    const char *given[NUM_OUTPUTS]; /* NULL for one that is not wanted */
    buffer paths[NUM_OUTPUTS];      /* the same as absolute paths, which still hold after -C */
    const char *directory;
    const char *depfile_target;
    const char *symbol;
    bool overwrite;

    results results;
    remote_sync remote;
    depfile read;
    package package;
    scratch_folder scratch;
    bool lacks_code;
} packaging;

static void on_result(void *user, const result *each)
{
    packaging *self = user;
    results_add(&self->results, each);
    self->lacks_code |= !each->stored;
    if (each->stored)
        package_add_entry(&self->package, each->key, each->program, &each->device->device_info);
}

static bool is_identifier(const char *name)
{
    static const char allowed[] = "0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    return *name > '9' && name[strspn(name, allowed)] == '\0';
}

static int check_outputs(packaging *self)
{
    static const output_kind kinds[] = {OUTPUT_EMBEDDING, OUTPUT_BUNDLE, OUTPUT_DEPFILE};
    if (self->symbol && !is_identifier(self->symbol))
        return complain(EXIT_USAGE, "--symbol wants a C identifier, not \"%s\"", self->symbol);
    int status = EXIT_DONE;
    for (size_t i = 0; !status && i < NUM_OUTPUTS; i++) {
        if (!self->given[i])
            continue;
        path_add_absolute(&self->paths[i], self->given[i]);
        for (size_t j = 0; j < i; j++)
            if (self->given[j] && strcmp(self->given[i], self->given[j]) == 0)
                return complain(EXIT_USAGE, "%s is given for two outputs; each needs its own file",
                                self->given[i]);
        status = output_check(self->given[i], kinds[i], self->overwrite);
    }
    return status;
}

/* The result is a file, so the command must work where the cache cannot be written, as in a container without
 * a home. It then uses a temporary cache. */
static clcache *open_cache(const packaging *self)
{
    clcache *cache = command_open_cache();
    if (store_writable(cache->local, NULL))
        return cache;
    clcache_close(cache);
    setenv("CLCACHE_DIR", buffer_text(&self->scratch.path), 1);
    return command_open_cache();
}

static int build(packaging *self, const builder *settings, const plan *work, clcache *cache)
{
    results_begin(&self->results, work);
    int status = builder_run(settings, work, cache);
    results_finish(&self->results, work);
    if (!status && self->lacks_code)
        return complain(EXIT_FAILED,
                        "nothing is written, since a program cannot be cached; \"clcc explain\" says why");
    if (!status && !self->given[C_FILE] && self->package.entries == 0)
        return complain(EXIT_FAILED, "nothing is written, since the bundle would be empty");
    return status;
}

static int write_c_file(packaging *self, const clcache *cache)
{
    buffer path = {0};
    buffer bundle = {0};
    buffer text = {0};
    buffer_format(&path, "%s/embedded.bundle", buffer_text(&self->scratch.path));
    int status = package_write(&self->package, cache, true, buffer_text(&path));
    int error = status ? 0 : file_read(buffer_text(&path), C_FILE_MAX_BYTES, &bundle);
    if (!status && !error) {
        c_file_add(&text, buffer_span(&bundle), self->symbol);
        error = text.failed ? ENOMEM : file_output(buffer_text(&self->paths[C_FILE]), buffer_span(&text));
    } else if (error == EFBIG) {
        status = complain(EXIT_FAILED, "the kernels are past the limit of %zu MiB for a C file; use a bundle",
                          C_FILE_MAX_BYTES >> 20);
    }
    if (!status && error)
        status = complain(EXIT_FAILED, "cannot write %s: %s", self->given[C_FILE], file_strerror(error));
    buffer_free(&path);
    buffer_free(&bundle);
    buffer_free(&text);
    return status;
}

static int write_depfile(const packaging *self)
{
    depfile listed = {0};
    for (span rest = buffer_span(&self->read.paths), name; span_split(&rest, '\0', &name);) {
        buffer path = {0};
        (self->directory ? path_add_absolute : buffer_add_text)(&path, name.data);
        depfile_add(&listed, buffer_text(&path));
        buffer_free(&path);
    }
    reason why;
    bool written = depfile_write(&listed, buffer_text(&self->paths[DEPFILE]), self->depfile_target, &why);
    depfile_free(&listed);
    return written ? EXIT_DONE : complain(EXIT_FAILED, "%s", why.text);
}

static int write_outputs(packaging *self, const plan *work, const clcache *cache)
{
    EACH (path, work->dependencies)
        depfile_add(&self->read, *path);
    int status =
        self->given[C_FILE] ? package_add_sources(&self->package, work, cache, &self->read) : EXIT_DONE;
    for (size_t i = 0; !status && i < NUM_OUTPUTS; i++)
        if (self->given[i] && depfile_names(&self->read, buffer_text(&self->paths[i])))
            status =
                complain(EXIT_USAGE, "%s is an input of this build, and is not overwritten", self->given[i]);
    if (!status && self->given[DEPFILE])
        status = write_depfile(self);
    if (!status && self->given[BUNDLE])
        status = package_write(&self->package, cache, false, buffer_text(&self->paths[BUNDLE]));
    if (!status && self->given[C_FILE])
        status = write_c_file(self, cache);
    return status;
}

static int pack(packaging *self, builder *settings, plan *work, char **paths)
{
    reason why;
    if (!scratch_make(&self->scratch, (scratch_needs){0}, &why))
        return complain(EXIT_UNAVAILABLE, "%s", why.text);
    clcache *cache = open_cache(self);
    int status = sync_open(&self->remote);
    if (!status && self->directory && chdir(self->directory) != 0)
        status = complain(EXIT_USAGE, "cannot enter %s: %s", self->directory, strerror(errno));
    if (!status)
        status = plan_make(work, paths, cache);
    if (!status && work->devices.count == 0)
        print_notice("warning: there is no OpenCL device and no --target, so only the sources are embedded");
    if (!status)
        status = build(self, settings, work, cache);
    sync_close(&self->remote, self->results.quiet);
    if (!status)
        status = write_outputs(self, work, cache);
    clcache_close(cache);
    scratch_remove(&self->scratch);
    return status;
}

static int run(const command *self, int argc, char **argv)
{
    bool embeds = strcmp(self->name, "embed") == 0;
    packaging job = {0};
    plan work = {.needs_no_device = embeds};
    builder settings = {JOB_STORE, .remote = &job.remote, .inputs = &job.read, .user = &job,
                        .finished = on_result};
    const char **output = &job.given[embeds ? C_FILE : BUNDLE];
    enum { ONLY_FOR_EMBED = 2 }; /* `clcc bundle` lacks this many options at the end of the table. */
    const option options[] = {
        {"output", 'o', "FILE", "the file to write", .text = output},
        {"directory", 'C', "DIR", "resolve the relative paths of sources and of -I from this folder",
         .text = &job.directory},
        PLAN_OPTIONS(&work),
        PLAN_SIZE_OPTION(&work),
        WORKER_OPTIONS(&settings.workers),
        DEPFILE_OPTIONS(&job.given[DEPFILE], &job.depfile_target),
        OVERWRITE_OPTION(&job.overwrite),
        SYNC_OPTIONS(&job.remote),
        RESULTS_OPTIONS(&job.results),
        {"bundle", 0, "FILE", "also write the machine code as a bundle", .text = &job.given[BUNDLE]},
        {"symbol", 0, "NAME",
         "define this symbol in the C file, so that the linker's -u NAME can pull the file out of a static "
         "library",
         .text = &job.symbol},
    };
    char **paths = command_parse(self, argc, argv, options, LENGTH(options) - (embeds ? 0 : ONLY_FOR_EMBED));
    settings.quiet = job.results.quiet;
    job.depfile_target = job.depfile_target ? job.depfile_target : *output;
    int status = *output ? check_outputs(&job) : complain(EXIT_USAGE, "give the file to write with -o");
    if (!status)
        status = pack(&job, &settings, &work, paths);
    for (size_t i = 0; i < NUM_OUTPUTS; i++)
        buffer_free(&job.paths[i]);
    package_free(&job.package);
    depfile_free(&job.read);
    plan_free(&work);
    return status;
}

const command bundle_command = {"bundle", "PATH...",  "Compile sources, and write their entries to a bundle",
                                1,        ANY_NUMBER, run};
const command embed_command = {
    "embed", "PATH...",  "Compile sources, and write them and their machine code as a C file to link",
    1,       ANY_NUMBER, run};
