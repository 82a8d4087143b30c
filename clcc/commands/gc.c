/* `clcc gc`: removes entries by size or by age. */
#include "base/quantity.h"
#include "storage/upkeep.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

static bool age_parse(const char *text, double *seconds)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"s", 1}, {"m", 60}, {"h", 3600}, {"d", 86400}, {"w", 7 * 86400}};
    char *unit;
    double number = strtod(text, &unit);
    for (size_t i = 0; unit != text && i < LENGTH(units); i++)
        if (strcmp(unit, units[i].name) == 0) {
            *seconds = number * units[i].seconds;
            return *seconds >= 0 && *seconds < 1e15;
        }
    return false;
}

static int run(const command *self, int argc, char **argv)
{
    const char *size = NULL;
    const char *age = NULL;
    bool json = false;
    const option options[] = {
        {"max-size", 0, "SIZE",
         "keep the most recently used entries that fit in this size, such as 500M (default: "
         "$CLCACHE_MAX_SIZE, else 4G)",
         .text = &size},
        {"max-age", 0, "AGE", "remove entries that were not used for this long, such as 12h or 30d",
         .text = &age},
        {"json", 0, NULL, "print JSON", .flag = &json},
    };
    command_parse(self, argc, argv, options, LENGTH(options));
    store_policy policy = {0};
    double seconds = 0;
    if (size && !size_parse(size, &policy.max_size))
        return complain(EXIT_USAGE, "--max-size wants a size such as 500M, not \"%s\"", size);
    if (age && !age_parse(age, &seconds))
        return complain(EXIT_USAGE, "--max-age wants a number and s, m, h, d or w, not \"%s\"", age);
    if (age)
        policy.used_since = (int64_t)time(NULL) - (int64_t)seconds;

    clcache *cache = command_open_cache();
    if (!size)
        policy.max_size = store_max_size(cache->local);
    int status = upkeep_prune(cache->local, &policy, json);
    clcache_close(cache);
    return status;
}

const command gc_command = {"gc", "", "Remove the least recently used entries, and free their disk space",
                            0,    0,  run};
