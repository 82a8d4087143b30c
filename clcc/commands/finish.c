#include "compile/finisher.h"

#include <stdio.h>

static int run(const command *self, int argc, char **argv)
{
    finisher work = {0};
    const option options[] = {
        WORKER_OPTIONS(&work.workers),
        {"quiet", 'q', NULL, "show only failures", .flag = &work.quiet},
    };
    command_parse(self, argc, argv, options, LENGTH(options));
    clcache *cache = command_open_cache();
    int status = finisher_run(&work, cache);
    clcache_close(cache);
    if (!status && !work.quiet)
        printf("finished %zu, failed %zu, for absent devices %zu\n", work.finished, work.failed,
               work.not_tried);
    return status ? status : work.failed > 0 ? EXIT_FAILED : EXIT_DONE;
}

const command finish_command = {"finish", "", "Make the cache's partial entries complete; needs no source",
                                0,        0,  run};
