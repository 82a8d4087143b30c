/* `clcc export`: completes the chosen entries of the cache, and writes them to a bundle. */
#include "base/quantity.h"
#include "cache/cache.h"
#include "cache/failure.h"
#include "cache/named.h"
#include "cli/command.h"
#include "compile/completer.h"
#include "plan/device_list.h"
#include "storage/outgoing.h"
#include "storage/output_file.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

typedef struct {
    string_list devices;
    string_list sources;
    bool only_named;

    device_list present;
    store_export *bundle;
    buffer text;
    size_t programs;
    size_t others; /* items that are not programs, such as tuning results */
    bool failed;
    reason why;
} selection;

static char *as_text(selection *self, span text)
{
    buffer_truncate(&self->text, 0);
    must(buffer_add(&self->text, text.data, text.size));
    return self->text.data;
}

static bool is_for_chosen_device(const selection *self, const entry *stored)
{
    EACH (which, self->devices) {
        /* A cache can hold entries for targets, and imported ones, so the device need not be present. */
        if (absent_device_matches(stored->device, *which))
            return true;
        EACH (each, self->present)
            if (identity_is_of(stored->identity, &each->device_info) && device_matches(each, *which))
                return true;
    }
    return self->devices.count == 0;
}

/* A pattern may match the whole path or its last components. One that matches a folder matches everything in
 * it. */
static bool path_matches(const char *pattern, const char *path)
{
    for (const char *tail = path; tail; tail = strchr(tail, '/') ? strchr(tail, '/') + 1 : NULL)
        if (strcmp(pattern, tail) == 0 || fnmatch(pattern, tail, FNM_LEADING_DIR) == 0 ||
            (pattern[0] && pattern[strlen(pattern) - 1] == '/' && span_starts_with(span_of(tail), pattern)))
            return true;
    return false;
}

static bool is_from_chosen_source(selection *self, const named_program *stored)
{
    EACH (pattern, self->sources)
        if (span_is(stored->name, *pattern) || path_matches(*pattern, as_text(self, stored->entry.name)))
            return true;
    return self->sources.count == 0;
}

static bool add_item(void *user, const store_item *item)
{
    selection *self = user;
    named_program stored;
    if (program_read(item->value, &stored)) {
        if ((self->only_named && stored.name.size == 0) || !is_for_chosen_device(self, &stored.entry) ||
            !is_from_chosen_source(self, &stored))
            return true;
        self->programs++;
    } else if (failure_is_note(item->value)) {
        return true;
    } else {
        self->others++;
    }
    buffer value = {0};
    outgoing_add(&value, item->value);
    store_item copy = *item;
    copy.value = buffer_span(&value);
    self->failed = !store_export_add(self->bundle, &copy, &self->why);
    buffer_free(&value);
    return !self->failed;
}

static int write_bundle(selection *self, store *local, const char *path)
{
    if (!(self->bundle = store_export_begin(path, &self->why)))
        return complain(EXIT_FAILED, "%s", self->why.text);
    reason damage = {""};
    if (!store_each(local, add_item, self, &damage))
        return complain(EXIT_UNAVAILABLE, "%s", damage.text);
    if (damage.text[0])
        return complain(EXIT_FAILED,
                        "%s, so the bundle would lack entries; run \"clcc verify --repair\", and build again",
                        damage.text);
    bool chosen = self->only_named || self->devices.count > 0 || self->sources.count > 0;
    if (!self->failed && self->programs + (chosen ? 0 : self->others) == 0)
        return complain(EXIT_FAILED, "%s has no %s", store_path(local),
                        chosen ? "such entries; \"clcc list\" shows what it has" : "entries");
    if (self->failed || !store_export_finish(self->bundle, &self->why))
        return complain(EXIT_FAILED, "%s", self->why.text);
    struct stat file = {0};
    stat(path, &file);
    printf("%s: %zu %s", path, self->programs, entry_noun(self->programs));
    if (self->others > 0)
        printf(" and %zu setting%s", self->others, plural(self->others));
    printf(" from %s, %s\n", store_path(local), size_text((uint64_t)file.st_size).text);
    return EXIT_DONE;
}

static bool is_chosen(void *user, const entry *each)
{
    selection *self = user;
    const named_program unnamed = {span_of(""), .entry = *each};
    return !self->only_named && is_for_chosen_device(self, each) && is_from_chosen_source(self, &unnamed);
}

/* An entry that cannot be completed is still exported, since applications can use it outside strict mode. */
static int complete_chosen(selection *self, clcache *cache, worker_options workers)
{
    completer work = {workers, is_chosen, self, .quiet = true, .may_skip = true};
    int status = completer_run(&work, cache);
    if (!status && work.not_tried > 0)
        print_notice("warning: %zu partial %s cannot be completed here, because the device is absent or "
                     "the cache cannot be written",
                     work.not_tried, entry_noun(work.not_tried));
    return status;
}

static int run(const command *self, int argc, char **argv)
{
    selection chosen = {0};
    bool overwrite = false;
    worker_options workers = {0};
    const option options[] = {
        {"device", 'd', "WHICH",
         "only entries for these devices: gpu, cpu, an index from \"clcc devices\", or part of a name; may "
         "be repeated",
         .list = &chosen.devices},
        {"source", 0, "PATTERN",
         "only entries whose source file or folder matches this shell pattern, and named programs of this "
         "name; may be repeated",
         .list = &chosen.sources},
        {"named", 0, NULL, "only named programs", .flag = &chosen.only_named},
        OVERWRITE_OPTION(&overwrite),
        WORKER_OPTIONS(&workers),
    };
    const char *path = *command_parse(self, argc, argv, options, LENGTH(options));
    clcache *cache = command_open_cache();
    int status = output_check(path, OUTPUT_BUNDLE, overwrite);
    if (!status && chosen.devices.count > 0)
        device_list_find(&chosen.present);
    if (!status)
        status = complete_chosen(&chosen, cache, workers);
    if (!status)
        status = write_bundle(&chosen, cache->local, path);
    store_export_free(chosen.bundle);
    device_list_free(&chosen.present);
    LIST_FREE(chosen.devices);
    LIST_FREE(chosen.sources);
    buffer_free(&chosen.text);
    clcache_close(cache);
    return status;
}

const command export_command = {"export", "FILE", "Complete the cache's entries, and write them to a bundle",
                                1,        1,      run};
