/* `clcc run`: an application under the layer, and then the work that it left for workers. This process never
 * loads a driver, so a run that only hits costs little more than a fork. */
#include "base/file.h"
#include "base/quantity.h"
#include "layer/journal.h"
#include "plan/recording.h"
#include "run/child.h"
#include "run/environment.h"
#include "run/finisher.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* As a shell has them. */
enum { EXIT_CANNOT_EXECUTE = 126, EXIT_NOT_FOUND = 127 };

typedef struct {
    char **words;
    const char *record;
    bool quiet;
    builder settings;
    app_environment app_environment;
    clcache *cache;
    journal journal;
} session;

/* Before the run, which may be a long one. */
static void check_record_path(const char *path)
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
}

/* Returns the signal that cut this short, or 0. */
static int finish_killed_runs(const session *self)
{
    int interruption = 0;
    buffer last = {0};
    /* A folder that cannot be removed would come up again. */
    journal left = {.lock = -1};
    while (!interruption && journal_adopt(&left, self->cache->local) &&
           !span_equal(buffer_span(&left.folder), buffer_span(&last))) {
        buffer_truncate(&last, 0);
        buffer_add_span(&last, buffer_span(&left.folder));
        journal_read(&left);
        if (!self->quiet && left.lacks.size > 0)
            complain(0, "an earlier run was cut short; taking up its work");
        interruption = finisher_run(&left, self->settings, self->quiet);
        journal_close(&left, !interruption);
    }
    journal_close(&left, false);
    buffer_free(&last);
    return interruption;
}

/* Returns the wait status, and whether the application started at all. */
static int run_application(const session *self, bool *started)
{
    const char *folder = self->journal.folder.size > 0 ? buffer_text(&self->journal.folder) : NULL;
    int failure[2];
    if (pipe2(failure, O_CLOEXEC) != 0)
        exit(complain(EXIT_FAILED, "cannot start %s: %s", *self->words, strerror(errno)));
    pid_t child = child_start();
    if (child == 0) {
        environment_apply(&self->app_environment, folder);
        if (folder)
            setenv(JOURNAL_VARIABLE, folder, 1);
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
    /* The other ends of the application's pipes should see it close them, and not wait for our workers. */
    int nothing = open("/dev/null", O_RDWR);
    for (int stream = STDIN_FILENO; nothing >= 0 && stream <= STDOUT_FILENO; stream++)
        dup2(nothing, stream);
    if (nothing > STDERR_FILENO)
        close(nothing);
    return child_wait(child);
}

static void explain_absence(const session *self)
{
    const app_environment *found = &self->app_environment;
    if (found->unfit.size > 0 && found->loader.size == 0)
        complain(0,
                 "the layer never loaded: %s has no layers; install ocl-icd 2.3.0 or later, or give --loader",
                 buffer_text(&found->unfit));
    else
        complain(0,
                 "the layer never loaded: %s found no OpenCL driver, used none, or brings a loader without "
                 "layers; --loader may replace that",
                 *self->words);
}

static void sum_up(const session *self)
{
    const journal *seen = &self->journal;
    if (!seen->was_loaded) {
        explain_absence(self);
    } else if (seen->hits + seen->misses + seen->bypasses == 0) {
        complain(0, "%s",
                 seen->saw_library ? "the application builds through libclcache, and needs no layer"
                 : seen->saw_binaries
                     ? "the application only loaded binaries of its own; empty or disable its "
                       "cache once, so that clcc sees the sources"
                     : "the application built no program");
    } else {
        /* An entry knows what its build took, but not what a driver would have compiled at launch. */
        reason saved = {""};
        if (seen->saved_nanoseconds > 0)
            reason_set(&saved, "; at least %s saved", duration_text(seen->saved_nanoseconds).text);
        complain(0, "%zu hit%s, %zu miss%s, %zu bypassed%s", seen->hits, seen->hits == 1 ? "" : "s",
                 seen->misses, seen->misses == 1 ? "" : "es", seen->bypasses, saved.text);
        if (seen->bypasses > 0)
            complain(0, "bypassed because %.*s%s", SPAN_ARGS(seen->first_bypass),
                     seen->bypasses > 1 ? "; CLCACHE_LOG=stderr gives each reason" : "");
    }
}

static bool write_recording(session *self)
{
    buffer programs = {0};
    reason why = {""};
    EACH (journalled, each, self->journal.programs) {
        recorded program = {journal_recipe(&self->journal, each), .shapes = buffer_span(&each->shapes)};
        must(buffer_add(&programs, &program, sizeof program));
        if (program.recipe.size == 0)
            reason_set(&why, "%s is not written: the journal of this run is damaged", self->record);
    }
    size_t count = COUNT(recorded, programs);
    if (count == 0)
        reason_set(&why, "%s is not written: there is no program to record", self->record);
    bool written = !why.text[0] && recording_write(self->record, &programs, &why);
    if (!written)
        complain(0, "%s", why.text);
    else if (!self->quiet)
        complain(0, "recorded %zu program%s in %s%s", count, count == 1 ? "" : "s", self->record,
                 self->journal.bypasses > 0 ? ", without those bypassed" : "");
    buffer_free(&programs);
    return written;
}

/* Returns a wait status. */
static int run_session(session *self)
{
    bool started;
    int status = run_application(self, &started);
    if (!started || self->journal.folder.size == 0)
        return status;
    /* Whoever read the application's messages may be gone. */
    signal(SIGPIPE, SIG_IGN);
    journal_read(&self->journal);
    if (!self->quiet)
        sum_up(self);
    bool lost_recording = self->record && !write_recording(self);
    if (finisher_run(&self->journal, self->settings, self->quiet))
        journal_close(&self->journal, !self->journal.is_in_cache);
    return status == 0 && lost_recording ? W_EXITCODE(EXIT_FAILED, 0) : status;
}

static int run(const command *self, int argc, char **argv)
{
    session state = {0};
    const char *loader = NULL;
    const option options[] = {
        {"record", 0, "FILE.clrec", "also write what was built and launched, for \"clcc build\"",
         .text = &state.record},
        {"loader", 0, "FILE", "give the application this libOpenCL.so.1", .text = &loader},
        {"quiet", 'q', NULL, "no summary and no progress", .flag = &state.quiet},
        BUILDER_OPTIONS(&state.settings),
    };
    state.words = command_parse(self, argc, argv, options, LENGTH(options));
    if (state.record)
        check_record_path(state.record);
    environment_find(&state.app_environment, loader);
    clcache_open(NULL, &state.cache);
    const clcache *cache = must(state.cache);
    if (cache->complaint.text[0])
        exit(complain(EXIT_USAGE, "%s", cache->complaint.text));
    /* The application may change its working directory or its home before it loads the layer. */
    if (*store_path(cache->local) == '/')
        setenv("CLCACHE_DIR", store_path(cache->local), 1);

    reason why;
    if (journal_create(&state.journal, state.cache, &why))
        environment_give_scratch(buffer_text(&state.journal.folder));
    else if (state.record)
        exit(complain(EXIT_UNAVAILABLE, "cannot record: %s; set TMPDIR", why.text));
    else if (!state.quiet)
        complain(0, "%s, so the application runs with the layer alone; set TMPDIR", why.text);
    int interruption = finish_killed_runs(&state);
    int status = interruption ? W_EXITCODE(0, interruption) : run_session(&state);
    journal_close(&state.journal, true);
    environment_free(&state.app_environment);
    clcache_close(state.cache);
    return child_imitate(status);
}

const command run_command = {
    "run", "-- COMMAND...", "Run an unmodified application, with its builds served from the cache",
    1,     ANY_NUMBER,      run};
