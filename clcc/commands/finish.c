/* `clcc finish`: completes the partial entries that applications have stored. */
#include "compile/completer.h"

#include <stdio.h>

static int run(const command *self, int argc, char **argv)
{
    completer work = {0};
    const option options[] = {
        WORKER_OPTIONS(&work.workers),
        {"quiet", 'q', NULL, "show only failures", .flag = &work.quiet},
    };
    command_parse(self, argc, argv, options, LENGTH(options));
    clcache *cache = command_open_cache();
    int status = completer_run(&work, cache);
    clcache_close(cache);
    reason left = {""};
    if (work.not_tried > 0)
        reason_set(&left, ", left %zu whose device is absent", work.not_tried);
    if (!status && !work.quiet)
        printf("completed %zu, failed %zu%s\n", work.completed, work.failed, left.text);
    return status ? status : work.failed > 0 ? EXIT_FAILED : EXIT_DONE;
}

const command finish_command = {"finish", "", "Complete the cache's partial entries, without their sources",
                                0,        0,  run};
