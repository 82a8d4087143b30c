#include "run/finisher.h"

#include "base/clock.h"
#include "base/quantity.h"
#include "cli/terminal.h"
#include "layer/journal.h"
#include "run/child.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* A loader cuts its lists at their first colon, in place, before the layer sees them. */
static bool is_cut_from(const char *ours, const char *journalled_value)
{
    return ours && span_starts_with(span_of(ours), journalled_value) && ours[strlen(journalled_value)] == ':';
}

static void enter_environment(span variables)
{
    buffer wanted = {0};
    for (reader in = {variables, false}; in.rest.size > 0 && !in.overrun;) {
        span variable = take_span(&in);
        char *copy = must(strndup(variable.data, variable.size));
        char *equals = strchr(copy, '=');
        char *name = must(strndup(copy, equals ? (size_t)(equals - copy) : 0));
        const char *ours = getenv(name);
        if (equals && is_cut_from(ours, equals + 1))
            buffer_format(&wanted, "%s=%s", name, ours);
        else
            buffer_add_text(&wanted, copy);
        must(buffer_add(&wanted, "", 1));
        free(name);
        free(copy);
    }
    for (char **variable = environ; *variable;) {
        char *name = journal_keeps(*variable) ? must(strndup(*variable, strcspn(*variable, "="))) : NULL;
        variable = name && getenv(name) && unsetenv(name) == 0 ? environ : variable + 1;
        free(name);
    }
    /* The environment keeps these strings. */
    for (size_t at = 0; at < wanted.size; at += strlen(wanted.data + at) + 1)
        putenv(wanted.data + at);
    /* The application has logged its lookups. */
    unsetenv("CLCACHE_LOG");
}

static void add_lack(plan *work, journal *from, const lack *wanted)
{
    journalled *program = ITEMS(journalled, from->programs) + wanted->program;
    planned added = {"<source>", "", .resolved = journal_recipe(from, program), .shapes = program->shapes};
    EACH (device, each, work->devices)
        if (added.devices.size == 0 && span_is(wanted->device, digest_to_hex(each->target.digest).text))
            must(buffer_add(&added.devices, &each, sizeof each));
    if (added.resolved.size == 0)
        complain(0, "a program is not stored: its file in %s is damaged", buffer_text(&from->folder));
    else if (added.devices.size == 0)
        complain(0,
                 "a program is not stored: clcc does not see the device and the driver that the application "
                 "built it for; give both the same LD_LIBRARY_PATH");
    else
        must(buffer_add(&work->programs, &added, sizeof added));
}

static void on_finished(void *user, const result *each)
{
    size_t *stored = user;
    *stored += each->stored;
    if (each->stored)
        return;
    progress_clear();
    complain(0, "a program is not stored for %s: %s%s%.*s", buffer_text(&each->device->target.name),
             each->note[0] ? each->note : "it did not build", each->log.size > 0 ? "\n" : "",
             SPAN_ARGS(each->log));
}

/* Runs in a process of its own, since drivers read their variables once. */
static int finish_in(journal *from, span environment, builder settings, bool quiet)
{
    buffer variables = {0};
    if (!journal_load(from, environment, &variables))
        return complain(EXIT_FAILED, "programs are not stored: %s is damaged", buffer_text(&from->folder));
    enter_environment(buffer_span(&variables));
    if (quiet)
        setenv("TERM", "dumb", 1);
    clcache *cache = must(cache_or_default(NULL));
    reason why;
    if (cache->mode != CLCACHE_MODE_READWRITE && cache->mode != CLCACHE_MODE_REFRESH)
        return EXIT_DONE;
    if (!store_writable(cache->local, &why))
        return quiet ? EXIT_DONE : complain(EXIT_DONE, "nothing is stored: %s", why.text);
    /* Workers refuse to start with a malformed variable, which the application has only ignored. */
    if (cache->complaint.text[0])
        return complain(EXIT_USAGE, "nothing is stored: %s", cache->complaint.text);

    uint64_t start = clock_now();
    plan work = {0};
    if (device_list_load(NULL, &work.devices))
        return EXIT_UNAVAILABLE;
    EACH (lack, each, from->lacks)
        if (span_equal(each->environment, environment))
            add_lack(&work, from, each);
    size_t count = COUNT(planned, work.programs);
    if (!quiet && count > 0)
        complain(0, "finishing %zu program%s for the next run", count, count == 1 ? "" : "s");
    size_t stored = 0;
    settings.kind = cache->mode == CLCACHE_MODE_REFRESH ? JOB_FORCE : JOB_STORE;
    settings.user = &stored;
    settings.finished = on_finished;
    int status = builder_run(&settings, &work, cache);
    if (!quiet && stored > 0)
        complain(0, "stored %zu in %s", stored, duration_text(clock_now() - start).text);
    return status;
}

int finisher_run(journal *from, builder settings, bool quiet)
{
    table done = {0};
    int interruption = 0;
    EACH (lack, each, from->lacks) {
        if (interruption || table_get(&done, each->environment, NULL))
            continue;
        table_set(&done, each->environment, 0);
        pid_t child = child_start();
        if (child == 0)
            _exit(finish_in(from, each->environment, settings, quiet));
        int status = child_wait(child);
        int number = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status) - 128;
        if (number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGPIPE)
            interruption = number;
        else if (number > 0)
            complain(0, "programs may not be stored: the process that finishes them died: %s",
                     strsignal(number));
    }
    table_free(&done);
    return interruption;
}
