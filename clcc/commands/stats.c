/* `clcc stats`: the cache's size and counters. */
#include "base/quantity.h"
#include "storage/upkeep.h"

#include <stdio.h>

static void print_json(const store *local, const store_totals *all, other_files others)
{
    json_print(json_pack("{s:o, s:I, s:I, s:I, s:I, s:I, s:I, s:I, s:I, s:I, s:f}", "directory",
                         json_text(span_of(store_path(local))), "entries", (json_int_t)all->items, "pinned",
                         (json_int_t)all->pinned, "bytes", (json_int_t)all->bytes, "disk_bytes",
                         (json_int_t)all->disk_bytes, "unpacked_bytes", (json_int_t)others.unpacked,
                         "temporary_bytes", (json_int_t)others.temporary, "max_size",
                         (json_int_t)store_max_size(local), "hits", (json_int_t)all->hits, "misses",
                         (json_int_t)all->misses, "seconds_saved", (double)all->saved_nanoseconds / 1e9));
}

static void print_text(const store *local, const store_totals *all, other_files others)
{
    printf("folder              %s\n", store_path(local));
    printf("entries             %ju (%ju never evicted)\n", (uintmax_t)all->items, (uintmax_t)all->pinned);
    printf("size                %s\n", size_text(all->bytes).text);
    printf("on disk             %s of %s\n",
           size_text(all->disk_bytes + others.unpacked + others.temporary).text,
           size_text(store_max_size(local)).text);
    printf("  entries           %s\n", size_text(all->disk_bytes).text);
    printf("  unpacked code     %s\n", size_text(others.unpacked).text);
    printf("  temporary files   %s\n", size_text(others.temporary).text);
    printf("hits                %ju\n", (uintmax_t)all->hits);
    printf("misses              %ju\n", (uintmax_t)all->misses);
    printf("compile time saved  %s\n", duration_text(all->saved_nanoseconds).text);
}

static int run(const command *self, int argc, char **argv)
{
    bool json = false;
    const option options[] = {{"json", 0, NULL, "print JSON", .flag = &json}};
    command_parse(self, argc, argv, options, LENGTH(options));
    clcache *cache = command_open_cache();
    store_totals totals;
    reason why;
    int status = EXIT_DONE;
    if (store_measure(cache->local, &totals, &why))
        (json ? print_json : print_text)(cache->local, &totals, upkeep_measure(cache->local));
    else
        status = complain(EXIT_UNAVAILABLE, "%s", why.text);
    clcache_close(cache);
    return status;
}

const command stats_command = {"stats", "", "Show the cache's size, its hits and misses, and the time saved",
                               0,       0,  run};
