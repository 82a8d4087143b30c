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

static void on_resolved(void *user, const recipe *from)
{
    outputs *self = user;
    if (self->depfile_path || self->output)
        depfile_add_recipe(&self->depfile, from);
}

static void on_finished(void *user, const result *each)
{
    outputs *self = user;
    results_add(&self->results, each);
    if (each->stored && each->status == RESULT_BUILT)
        sync_note_built(&self->remote, each->stored_key);
    if (self->output && self->binary.size == 0)
        must(buffer_add(&self->binary, each->binary.data, each->binary.size));
}

static int check_single(const plan *work)
{
    const planned *program = work->programs.items;
    if (work->programs.count != 1)
        return complain(EXIT_USAGE, "-o takes one program, and there are %zu", work->programs.count);
    EACH (each, program->devices)
        if (!digest_equal((*each)->target.digest, program->devices.items[0]->target.digest))
            return complain(EXIT_USAGE, "-o takes one kind of device; choose it with --device");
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
    int status = settings->kind == JOB_FORCE ? EXIT_DONE : sync_fetch(&self->remote, work, cache);
    if (!status)
        status = builder_run(settings, work, cache);
    if (!workers_interruption())
        sync_upload(&self->remote, cache);
    if (!status)
        status = naming_store(&self->naming, work, cache);
    /* Only a write evicts. */
    if (self->results.counts[RESULT_BUILT] > 0 || self->naming.name || self->naming.after_files) {
        int loss = results_check_kept(&self->results, cache);
        status = loss > status ? loss : status;
    }
    results_finish(&self->results, work);
    return status;
}

static int run(const command *self, int argc, char **argv)
{
    plan work = {0};
    outputs out = {0};
    builder settings = {.user = &out, .resolved = on_resolved, .finished = on_finished};
    bool force = false;
    const option options[] = {
        PLAN_OPTIONS(&work),
        PLAN_SIZE_OPTION(&work),
        WORKER_OPTIONS(&settings.workers),
        {"force", 0, NULL, "compile even what is cached", .flag = &force},
        {"require-cached", 0, NULL, "compile nothing; fail unless each entry is there and complete",
         .flag = &settings.require_cached},
        {"output", 'o', "FILE", "also write the raw binary of one program for one device",
         .text = &out.output},
        {"depfile", 0, "FILE", "write a rule for Make or Ninja that names every file read",
         .text = &out.depfile_path},
        {"depfile-target", 0, "NAME", "that rule's target (default: the -o file)",
         .text = &out.depfile_target},
        OVERWRITE_OPTION(&out.overwrite),
        NAMING_OPTIONS(&out.naming),
        SYNC_OPTIONS(&out.remote),
        RESULTS_OPTIONS(&out.results),
    };
    char **paths = command_parse(self, argc, argv, options, LENGTH(options));
    settings.kind = force ? JOB_FORCE : JOB_STORE;
    settings.quiet = out.results.quiet;
    settings.wants_binary = out.output != NULL;
    out.depfile_target = out.depfile_target ? out.depfile_target : out.output;

    clcache *cache = command_open_cache();
    int status = EXIT_DONE;
    if (force && settings.require_cached)
        status = complain(EXIT_USAGE, "--force and --require-cached exclude each other");
    else if (out.depfile_path && !out.depfile_target)
        status = complain(EXIT_USAGE, "--depfile needs its rule's target: give -o or --depfile-target");
    else if (out.depfile_path && out.output && strcmp(out.depfile_path, out.output) == 0)
        status = complain(EXIT_USAGE, "-o and --depfile name the same file");
    if (!status)
        status = sync_open(&out.remote);
    if (!status)
        status = plan_make(&work, paths, cache);
    if (!status && out.output)
        status = check_single(&work);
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
    "build", "PATH...",  "Compile files and folders for each device, and store the machine code",
    1,       ANY_NUMBER, run};
