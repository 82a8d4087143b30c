/* Opens and closes a cache, as its options and the CLCACHE_* variables say. */
#include "base/file.h"
#include "base/quantity.h"
#include "cache/cache.h"
#include "driver/variables.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#define DEFAULT_MAX_SIZE ((uint64_t)4 << 30)

static const char *variable(const char *name)
{
    const char *value = secure_getenv(name);
    return value && *value ? value : NULL;
}

static clcache_mode mode_from_variable(clcache *cache)
{
    static const char *const names[] = {[CLCACHE_MODE_READWRITE] = "readwrite",
                                        [CLCACHE_MODE_READONLY] = "readonly",
                                        [CLCACHE_MODE_STRICT] = "strict",
                                        [CLCACHE_MODE_REFRESH] = "refresh",
                                        [CLCACHE_MODE_OFF] = "off"};
    const char *name = variable("CLCACHE_MODE");
    for (size_t mode = CLCACHE_MODE_READWRITE; name && mode < LENGTH(names); mode++)
        if (strcmp(name, names[mode]) == 0)
            return (clcache_mode)mode;
    if (name)
        reason_set(&cache->complaint,
                   "CLCACHE_MODE is \"%s\", not readwrite, readonly, strict, refresh or off", name);
    return CLCACHE_MODE_READWRITE;
}

static uint64_t max_size_from_variable(clcache *cache)
{
    const char *text = variable("CLCACHE_MAX_SIZE");
    uint64_t size = 0;
    if (text && (!size_parse(text, &size) || size == 0))
        reason_set(&cache->complaint, "CLCACHE_MAX_SIZE is \"%s\", not a size such as 500M", text);
    return size > 0 ? size : DEFAULT_MAX_SIZE;
}

/* Reads a variable that must be 0 or 1. */
static bool switch_from_variable(clcache *cache, const char *name, bool otherwise)
{
    const char *text = variable(name);
    if (text && strcmp(text, "0") != 0 && strcmp(text, "1") != 0)
        reason_set(&cache->complaint, "%s is \"%s\", not 0 or 1", name, text);
    else if (text)
        return *text == '1';
    return otherwise;
}

static bool open_local(clcache *cache, const clcache_options *options)
{
    const char *chosen = options->directory ? options->directory : variable("CLCACHE_DIR");
    const char *xdg = variable("XDG_CACHE_HOME");
    const char *home = variable("HOME");
    buffer path = {0};
    if (chosen)
        buffer_add_text(&path, chosen);
    else if (xdg && xdg[0] == '/')
        buffer_format(&path, "%s/clcache", xdg);
    else if (home && home[0] == '/')
        buffer_format(&path, "%s/.cache/clcache", home);

    uint64_t max_size = options->max_size ? options->max_size : max_size_from_variable(cache);
    if (!path.failed)
        cache->local = store_open(buffer_text(&path), max_size, cache->mode == CLCACHE_MODE_READONLY);
    buffer_free(&path);
    return cache->local != NULL;
}

static bool open_bundles(clcache *cache, span paths)
{
    for (span name; span_split(&paths, ':', &name);) {
        if (name.size == 0)
            continue;
        buffer path = {0};
        buffer_add_span(&path, name);
        store *bundle = path.failed ? NULL : store_open_bundle(buffer_text(&path));
        buffer_free(&path);
        if (!bundle)
            return false;
        if (!APPEND(cache->bundles, bundle)) {
            store_close(bundle);
            return false;
        }
    }
    return true;
}

static void cache_free(clcache *cache)
{
    for (size_t i = 0; cache_store_at(cache, i); i++)
        store_close(cache_store_at(cache, i));
    LIST_FREE(cache->bundles);
    buffer_free(&cache->log);
    free(cache);
}

int clcache_open(const clcache_options *options, clcache **cache)
{
    static const clcache_options defaults = {0};
    options = options ? options : &defaults;
    if (!cache)
        return CLCACHE_INVALID_ARGUMENT;
    *cache = NULL;
    if ((unsigned)options->mode > CLCACHE_MODE_OFF || (options->directory && !*options->directory))
        return CLCACHE_INVALID_ARGUMENT;
    variables_observe();
    clcache *self = calloc(1, sizeof *self);
    if (!self)
        return CL_OUT_OF_HOST_MEMORY;

    self->mode = getauxval(AT_SECURE) ? CLCACHE_MODE_OFF
                 : options->mode      ? options->mode
                                      : mode_from_variable(self);
    self->references = 1;
    self->uses_workers = !options->no_workers && switch_from_variable(self, "CLCACHE_WORKERS", true);
    self->specializes = options->specialize || switch_from_variable(self, "CLCACHE_SPECIALIZE", false);
    const char *log = options->log ? options->log : variable("CLCACHE_LOG");
    if (log && strcmp(log, "stderr") == 0)
        buffer_add_text(&self->log, log);
    else if (log)
        path_add_absolute(&self->log, log);

    const char *bundles = options->bundles ? options->bundles : variable("CLCACHE_BUNDLES");
    bool opened = self->mode == CLCACHE_MODE_OFF
                      ? (self->local = store_open(NULL, 0, true)) != NULL
                      : open_local(self, options) && open_bundles(self, span_of(bundles));
    if (!opened) {
        cache_free(self);
        return CL_OUT_OF_HOST_MEMORY;
    }
    *cache = self;
    return 0;
}

clcache *cache_retain(clcache *cache)
{
    if (cache)
        cache->references++;
    return cache;
}

void clcache_close(clcache *cache)
{
    if (cache && --cache->references == 0)
        cache_free(cache);
}

static clcache *default_cache;

static void open_default_cache(void)
{
    clcache_open(NULL, &default_cache);
}

clcache *cache_or_default(clcache *cache)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!cache)
        pthread_once(&once, open_default_cache);
    return cache ? cache : default_cache;
}
