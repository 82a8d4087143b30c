/* `clcc clear`: empties the cache. */
#include "storage/upkeep.h"

static int run(const command *self, int argc, char **argv)
{
    bool all = false;
    bool json = false;
    const option options[] = {
        {"all", 0, NULL,
         "also remove named programs, the results of \"clcc tune\", and the counters of \"clcc stats\"",
         .flag = &all},
        {"json", 0, NULL, "print JSON", .flag = &json},
    };
    command_parse(self, argc, argv, options, LENGTH(options));
    clcache *cache = command_open_cache();
    int status = upkeep_prune(cache->local, all ? NULL : &(store_policy){.max_size = 0}, json);
    clcache_close(cache);
    return status;
}

const command clear_command = {"clear", "", "Remove every entry that can be rebuilt from a source",
                               0,       0,  run};
