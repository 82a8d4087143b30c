/* `clcc run`: runs an application with the OpenCL layer loaded, and then prints a summary. This process never
 * loads a driver, so a run costs little more than a fork. */
#include "base/file.h"
#include "base/quantity.h"
#include "compile/workers.h"
#include "plan/recording.h"
#include "run/child.h"
#include "run/environment.h"
#include "run/summary.h"
#include "storage/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* These are the statuses that a shell gives in the same cases. */
enum { EXIT_CANNOT_EXECUTE = 126, EXIT_NOT_FOUND = 127 };

typedef struct {
    char **words;
    const char *record;
    bool quiet;
    app_environment environment;
    clcache *cache;
    summary summary;
} session;

/* Checks where the recording will go before the application starts, since it may run for long. */
static void check_record_path(const char *path, bool overwrite)
{
    const char *dot = strrchr(path, '.');
    if (!dot || strcmp(dot, RECORDING_EXTENSION) != 0)
        exit(complain(EXIT_USAGE, "--record wants a name that ends in " RECORDING_EXTENSION ", not \"%s\"",
                      path));
    buffer folder = {0};
    buffer_format(&folder, "%.*s.", SPAN_ARGS(path_folder(path)));
    if (access(buffer_text(&folder), W_OK | X_OK) != 0)
        exit(complain(EXIT_USAGE, "cannot write %s: %s", path, strerror(errno)));
    buffer_free(&folder);
    int status = output_check(path, OUTPUT_RECORDING, overwrite);
    if (status)
        exit(status);
}

/* Returns the wait status, and whether the application started at all. */
static int run_application(const session *self, bool *started)
{
    const char *folder = self->summary.folder.path.size > 0 ? buffer_text(&self->summary.folder.path) : NULL;
    int failure[2];
    if (pipe2(failure, O_CLOEXEC) != 0)
        exit(complain(EXIT_FAILED, "cannot start %s: %s", *self->words, strerror(errno)));
    pid_t child = child_start();
    if (child == 0) {
        environment_apply(&self->environment, folder);
        execvp(*self->words, self->words);
        int status = errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE;
        complain(status, "cannot run %s: %s", *self->words, strerror(errno));
        file_write_to(failure[1], span_of("!"));
        _exit(status);
    }
    char mark;
    close(failure[1]);
    *started = read(failure[0], &mark, 1) <= 0;
    close(failure[0]);
    /* We give up our own stdin and stdout, so that a pipe's other end notices when the application closes
     * them. */
    int nothing = open("/dev/null", O_RDWR);
    for (int stream = STDIN_FILENO; nothing >= 0 && stream <= STDOUT_FILENO; stream++)
        dup2(nothing, stream);
    if (nothing > STDERR_FILENO)
        close(nothing);
    return child_wait(child);
}

static void explain_why_layer_never_loaded(const session *self)
{
    const app_environment *found = &self->environment;
    if (found->layerless_loader.size > 0 && found->loader.size == 0)
        print_notice(
            "the layer never loaded: the OpenCL loader %s does not support layers; install ocl-icd 2.3.0 "
            "or later, or give --loader",
            buffer_text(&found->layerless_loader));
    else
        print_notice(
            "the layer never loaded: %s did not use OpenCL, found no driver, or has its own OpenCL loader "
            "that does not support layers, which --loader may replace",
            *self->words);
}

static void count_builds(const summary *seen)
{
    /* The saving is a lower bound: an entry knows how long its build took, but not how long the driver would
     * have compiled at launches. */
    reason more = {""};
    if (seen->reloaded > 0)
        reason_set(&more, ", %zu loaded from binaries that the application had saved", seen->reloaded);
    if (seen->compiled > 0)
        reason_set(&more, "%s, %zu compiled at launch", more.text, seen->compiled);
    if (seen->saved_nanoseconds > 0)
        reason_set(&more, "%s; at least %s saved", more.text, duration_text(seen->saved_nanoseconds).text);
    print_notice("%zu hit%s, %zu miss%s, %zu bypassed%s", seen->hits, plural(seen->hits), seen->misses,
                 seen->misses == 1 ? "" : "es", seen->bypasses, more.text);
    if (seen->bypasses > 0)
        print_notice("bypassed because %.*s%s", SPAN_ARGS(seen->first_bypass),
                     seen->bypasses > 1 ? "; CLCACHE_LOG=stderr gives each reason" : "");
    if (seen->wanted > 0 && seen->specialized == 0)
        print_notice("%zu launch size%s ran size-independent code; \"clcc finish\" compiles faster code",
                     seen->wanted, plural(seen->wanted));
    else if (seen->wanted > 0)
        print_notice("%zu launch size%s ran size-independent code; the next start has faster code for %zu%s",
                     seen->wanted, plural(seen->wanted), seen->specialized,
                     seen->specialized < seen->wanted ? ", and \"clcc finish\" compiles the rest" : "");
}

static void sum_up(const session *self)
{
    const summary *seen = &self->summary;
    if (seen->hits + seen->misses + seen->bypasses + seen->reloaded + seen->compiled > 0)
        count_builds(seen);
    else if (!seen->was_loaded)
        explain_why_layer_never_loaded(self);
    else if (seen->saw_binaries)
        print_notice("the application only loaded binaries of its own; empty or disable its cache once, so "
                     "that clcc sees the sources");
    else
        print_notice("the application built no program");
    if (seen->first_unstored.size > 0)
        print_notice("not all is stored: %.*s", SPAN_ARGS(seen->first_unstored));
}

static bool write_recording(session *self)
{
    recorded_list programs = {0};
    reason why = {""};
    EACH (each, self->summary.programs) {
        recorded program = {buffer_span(&each->recipe), .launch_sizes = buffer_span(&each->launch_sizes)};
        must(APPEND(programs, program));
        if (program.recipe.size == 0)
            reason_set(&why, "%s is not written: the journal of this run is damaged", self->record);
    }
    size_t count = programs.count;
    if (count == 0)
        reason_set(&why, "%s is not written: there is no program to record", self->record);
    bool written = !why.text[0] && recording_write(self->record, &programs, &why);
    if (!written)
        print_notice("%s", why.text);
    else if (!self->quiet)
        print_notice("recorded %zu program%s in %s%s", count, plural(count), self->record,
                     self->summary.bypasses > 0 ? ", without those bypassed" : "");
    LIST_FREE(programs);
    return written;
}

/* Passes the cache's paths on as absolute ones, since the application may change its working directory or
 * $HOME before it loads the layer. Also warns of each bundle that cannot be read. */
static void export_absolute_paths(const clcache *cache)
{
    if (*store_path(cache->local) == '/')
        setenv("CLCACHE_DIR", store_path(cache->local), 1);
    if (*buffer_text(&cache->log) == '/')
        setenv("CLCACHE_LOG", buffer_text(&cache->log), 1);
    buffer bundles = {0};
    bool has_colon = false;
    EACH (bundle, cache->bundles) {
        size_t start = bundles.size + (bundles.size > 0);
        buffer_add_text(&bundles, bundles.size > 0 ? ":" : "");
        path_add_absolute(&bundles, store_path(*bundle));
        has_colon |= strchr(buffer_text(&bundles) + start, ':') != NULL;
        reason why = {""};
        /* Looking up any key shows whether the bundle can be read. */
        store_get(*bundle, (digest){{0}}, &(buffer){0}, &why);
        if (why.text[0])
            print_notice("CLCACHE_BUNDLES: %s", why.text);
    }
    if (bundles.size > 0 && !has_colon)
        setenv("CLCACHE_BUNDLES", must(bundles.data), 1);
    buffer_free(&bundles);
}

static void pass_number(const char *variable, long value)
{
    char text[24];
    snprintf(text, sizeof text, "%ld", value);
    if (value > 0)
        setenv(variable, text, 1);
}

/* Returns a wait status. */
static int run_session(session *self)
{
    bool started;
    int status = run_application(self, &started);
    if (!started || self->summary.folder.path.size == 0)
        return status;
    /* The process that read the application's stderr may have ended. */
    signal(SIGPIPE, SIG_IGN);
    summary_read(&self->summary);
    if (!self->quiet)
        sum_up(self);
    bool lost_recording = self->record && !write_recording(self);
    return status == 0 && lost_recording ? W_EXITCODE(EXIT_FAILED, 0) : status;
}

static int run(const command *self, int argc, char **argv)
{
    session state = {0};
    const char *loader = NULL;
    bool overwrite = false;
    worker_options workers = {0};
    const option options[] = {
        {"record", 0, "FILE.clrec", "also write a recording, which \"clcc build\" can compile for any device",
         .text = &state.record},
        {"loader", 0, "FILE",
         "give the application this OpenCL loader (libOpenCL.so.1), which must support layers",
         .text = &loader},
        {"quiet", 'q', NULL, "print no summary of hits and misses", .flag = &state.quiet},
        OVERWRITE_OPTION(&overwrite),
        {"jobs", 'j', "N",
         "compile in at most N processes for each process of the application (default: one for each core, up "
         "to 4)",
         .number = &workers.jobs},
        {"timeout", 0, "SECONDS", "stop a compiling process after this long (default: 600)",
         .number = &workers.timeout},
    };
    state.words = command_parse(self, argc, argv, options, LENGTH(options));
    if (state.record)
        check_record_path(state.record, overwrite);
    environment_find(&state.environment, loader);
    state.cache = command_open_application_cache();
    export_absolute_paths(state.cache);
    pass_number(POOL_SIZE_VARIABLE, workers.jobs);
    pass_number(POOL_SECONDS_VARIABLE, workers.timeout);

    reason why;
    if (summary_open(&state.summary, state.cache, state.record != NULL, &why))
        environment_give_scratch(buffer_text(&state.summary.folder.path));
    else if (state.record)
        exit(complain(EXIT_UNAVAILABLE, "cannot record: %s; set TMPDIR", why.text));
    else if (!state.quiet)
        print_notice("%s, so this run gets no summary, and its loader is not replaced; set TMPDIR", why.text);
    int status = run_session(&state);
    summary_close(&state.summary);
    environment_free(&state.environment);
    clcache_close(state.cache);
    return child_imitate(status);
}

const command run_command = {
    "run", "-- COMMAND...", "Run an unmodified application, with its builds served from the cache",
    1,     ANY_NUMBER,      run};
