/* `clcc build`: compiles into the cache, and can also write a program's binary and a depfile. */
#include "base/file.h"
#include "compile/named_programs.h"
#include "compile/results.h"
#include "plan/depfile.h"
#include "plan/planner.h"
#include "remote/sync.h"
#include "storage/output_file.h"

#include <string.h>

typedef struct {
    results results;
    const char *output;
    buffer binary;
    bool overwrite;
    const char *depfile_path;
    const char *depfile_target;
    depfile depfile;
    remote_sync remote;
    naming naming;
} outputs;

static void on_result(void *user, const result *each)
{
    outputs *self = user;
    results_add(&self->results, each);
    if (self->output && self->binary.size == 0)
        must(buffer_add(&self->binary, each->binary.data, each->binary.size));
}

static int check_single_binary(const plan *work)
{
    const planned *program = work->programs.items;
    if (work->programs.count != 1)
        return complain(
            EXIT_USAGE,
            "-o writes one program, and this build has %zu; \"clcc bundle\" writes several to one file",
            work->programs.count);
    EACH (each, program->devices)
        if (!digest_equal((*each)->device_info.digest, program->devices.items[0]->device_info.digest))
            return complain(
                EXIT_USAGE,
                "-o writes the binary for one kind of device; choose it with --device or --target");
    return EXIT_DONE;
}

static int write_outputs(outputs *self, const plan *work)
{
    reason why;
    EACH (path, work->dependencies)
        depfile_add(&self->depfile, *path);
    const char *const written[] = {self->output, self->depfile_path};
    for (size_t i = 0; i < LENGTH(written); i++)
        if (written[i] && depfile_names(&self->depfile, written[i]))
            return complain(EXIT_USAGE, "%s is an input of this build, and is not overwritten", written[i]);
    int status = self->output ? output_check_binary(self->output, buffer_span(&self->binary), self->overwrite)
                              : EXIT_DONE;
    if (!status && self->depfile_path)
        status = output_check(self->depfile_path, OUTPUT_DEPFILE, self->overwrite);
    if (status)
        return status;
    if (self->depfile_path && !depfile_write(&self->depfile, self->depfile_path, self->depfile_target, &why))
        return complain(EXIT_FAILED, "%s", why.text);
    int error = self->output ? file_output(self->output, buffer_span(&self->binary)) : 0;
    return error ? complain(EXIT_FAILED, "cannot write %s: %s", self->output, file_strerror(error))
                 : EXIT_DONE;
}

static int build(outputs *self, const builder *settings, const plan *work, clcache *cache)
{
    results_begin(&self->results, work);
    int status = builder_run(settings, work, cache);
    if (!status)
        status = naming_store(&self->naming, work, cache);
    /* If nothing was stored, nothing can have been evicted. */
    if (self->results.counts[RESULT_BUILT] > 0 || self->naming.name || self->naming.uses_file_names)
        status = worse_status(status, results_check_kept(&self->results, cache));
    results_finish(&self->results, work);
    return status;
}

static int run(const command *self, int argc, char **argv)
{
    plan work = {0};
    outputs out = {0};
    builder settings = {.remote = &out.remote, .user = &out, .finished = on_result};
    bool force = false;
    const option options[] = {
        PLAN_OPTIONS(&work),
        PLAN_SIZE_OPTION(&work),
        WORKER_OPTIONS(&settings.workers),
        {"force", 0, NULL, "compile even what is cached, and replace its entry", .flag = &force},
        {"require-cached", 0, NULL, "compile nothing, and fail unless each program has a complete entry",
         .flag = &settings.require_cached},
        {"output", 'o', "FILE",
         "also write the binary, for clCreateProgramWithBinary; needs one program and one kind of device",
         .text = &out.output},
        DEPFILE_OPTIONS(&out.depfile_path, &out.depfile_target),
        OVERWRITE_OPTION(&out.overwrite),
        NAMING_OPTIONS(&out.naming),
        SYNC_OPTIONS(&out.remote),
        RESULTS_OPTIONS(&out.results),
    };
    char **paths = command_parse(self, argc, argv, options, LENGTH(options));
    settings.kind = force ? JOB_FORCE : JOB_STORE;
    settings.quiet = out.results.quiet;
    settings.wants_binary = out.output != NULL;
    settings.inputs = out.output || out.depfile_path ? &out.depfile : NULL;
    out.depfile_target = out.depfile_target ? out.depfile_target : out.output;

    clcache *cache = command_open_cache();
    int status = EXIT_DONE;
    if (force && settings.require_cached)
        status = complain(EXIT_USAGE, "--force and --require-cached exclude each other");
    else if (out.depfile_path && !out.depfile_target)
        status =
            complain(EXIT_USAGE, "--depfile needs to know what its rule makes; give -o or --depfile-target");
    else if (out.depfile_path && out.output && strcmp(out.depfile_path, out.output) == 0)
        status = complain(EXIT_USAGE, "-o and --depfile name the same file");
    if (!status)
        status = sync_open(&out.remote);
    if (!status)
        status = plan_make(&work, paths, cache);
    if (!status && out.output)
        status = check_single_binary(&work);
    if (!status)
        status = naming_check(&out.naming, &work);
    if (!status)
        status = build(&out, &settings, &work, cache);
    sync_close(&out.remote, out.results.quiet);
    if (!status)
        status = write_outputs(&out, &work);
    buffer_free(&out.binary);
    depfile_free(&out.depfile);
    plan_free(&work);
    clcache_close(cache);
    return status;
}

const command build_command = {
    "build", "PATH...",  "Compile sources, folders or recordings for each device, into the cache",
    1,       ANY_NUMBER, run};
