/* `clcc check`: reports diagnostics, for editors and for CI. */
#include "base/file.h"
#include "compile/results.h"
#include "plan/planner.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static void on_result(void *user, const result *each)
{
    results_add(user, each);
}

static int read_standard_input(buffer *text, clcache_input *unsaved)
{
    int error = file_read_from(STDIN_FILENO, RECIPE_MAX_BYTES, text);
    if (error == EFBIG)
        return complain(EXIT_FAILED, "the standard input is past the limit of %zu MiB",
                        RECIPE_MAX_BYTES >> 20);
    if (error)
        return complain(EXIT_FAILED, "cannot read the standard input: %s", file_strerror(error));
    unsaved->data = buffer_text(text);
    unsaved->size = text->size;
    return EXIT_DONE;
}

static int run(const command *self, int argc, char **argv)
{
    plan work = {0};
    results shown = {.checking = true};
    builder settings = {JOB_ONLY_CHECK, .user = &shown, .finished = on_result};
    clcache_input unsaved = {.name = "<stdin>"};
    const option options[] = {
        PLAN_OPTIONS(&work),
        WORKER_OPTIONS(&settings.workers),
        {"stdin-name", 0, "PATH",
         "treat the standard input (the operand -) as this file, for its includes, its settings and the "
         "messages",
         .text = &unsaved.name},
        RESULTS_OPTIONS(&shown),
    };
    char **paths = command_parse(self, argc, argv, options, LENGTH(options));
    for (char **path = paths; *path; path++)
        if (strcmp(*path, "-") == 0) {
            *path = (char *)unsaved.name;
            work.unsaved = &unsaved;
        }

    buffer text = {0};
    clcache *cache = command_open_cache();
    int status = work.unsaved ? read_standard_input(&text, &unsaved) : EXIT_DONE;
    if (!status)
        status = plan_make(&work, paths, cache);
    if (!status) {
        results_begin(&shown, &work);
        status = builder_run(&settings, &work, cache);
        results_finish(&shown, &work);
    }
    buffer_free(&text);
    plan_free(&work);
    clcache_close(cache);
    return status;
}

const command check_command = {
    "check", "PATH...", "Report the compiler's errors and warnings, and store nothing", 1, ANY_NUMBER, run};
