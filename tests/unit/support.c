#include "support.h"

#include "base/file.h"
#include "base/scratch.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static scratch_folder scratch;

static void point_at_scratch(const char *variable, const char *name)
{
    buffer path = {0};
    buffer_format(&path, "%s/%s", buffer_text(&scratch.path), name);
    setenv(variable, buffer_text(&path), 1);
    buffer_free(&path);
}

int enter_scratch(void **state)
{
    (void)state;
    if (!scratch_make(&scratch, (scratch_needs){.executable = true}, NULL))
        return -1;
    point_at_scratch("CLCACHE_DIR", "cache");
    point_at_scratch("POCL_CACHE_DIR", "pocl");
    unsetenv("CLCACHE_MODE");
    unsetenv("CLCACHE_BUNDLES");
    return chdir(buffer_text(&scratch.path));
}

int leave_scratch(void **state)
{
    (void)state;
    int error = chdir("/");
    scratch_remove(&scratch);
    return error;
}

void write_file(const char *path, span content)
{
    const char *slash = strrchr(path, '/');
    if (slash) {
        buffer folder = {0};
        buffer_add(&folder, path, (size_t)(slash - path));
        assert_int_equal(folder_make(buffer_text(&folder)), 0);
        buffer_free(&folder);
    }
    assert_int_equal(file_replace(path, content, 0600), 0);
}

uint32_t random_below(uint64_t *seed, uint32_t bound)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(((*seed >> 32) * bound) >> 32);
}

void read_run_settings(uint64_t *seed, size_t *steps)
{
    const char *chosen_seed = getenv("CLCC_SEED");
    const char *chosen_steps = getenv("CLCC_STEPS");
    *seed = chosen_seed ? strtoull(chosen_seed, NULL, 10) : *seed;
    *steps = chosen_steps ? strtoul(chosen_steps, NULL, 10) : *steps;
}
