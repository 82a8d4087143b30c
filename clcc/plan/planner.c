#include "plan/planner.h"

#include "base/thread.h"
#include "cli/extension.h"
#include "plan/headers.h"
#include "plan/operands.h"
#include "plan/recording.h"
#include "plan/source.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    plan *plan;
    clcache *cache;
    operands operands;
    buffer launch_sizes; /* from the command line */
    header_search search;
    size_t headers;
    size_t for_other_devices;
    int status;
} planner;

static void learn_includes(planner *self, const char *path)
{
    planned_list programs = {0};
    source from = {self->plan, self->cache, .path = path, .programs = &programs, .is_only_scanned = true};
    source_open(&from);
    source_add_programs(&from);
    EACH (program, programs) {
        recipe read;
        if (planned_resolve(program, &read, NULL) == 0)
            headers_learn(&self->search, &read);
        recipe_free(&read);
    }
    planned_list_free(&programs);
    source_close(&from);
}

/* Reads the .cl files that were found in folders, and marks those that may be headers. */
static void *mark_header_candidates(void *user)
{
    planner *self = user;
    EACH (file, self->operands.files)
        file->is_header = !file->is_operand && !file->is_skipped && path_has_extension(file->path, ".cl") &&
                          headers_consider(&self->search, file->path);
    return NULL;
}

/* Leaves the mark only on the candidates that are headers. A file makes another a header by including it,
 * even if it is itself skipped or is for other devices. */
static void find_headers(planner *self)
{
    EACH (file, self->operands.files)
        if (file->is_header ||
            (self->search.undecided > 0 && !path_has_extension(file->path, RECORDING_EXTENSION)))
            learn_includes(self, file->path);
    EACH (file, self->operands.files) {
        file->is_header = file->is_header && headers_has(&self->search, file->path);
        self->headers += file->is_header;
    }
}

static bool is_wanted(const found_file *file)
{
    return !file->is_skipped && !file->is_header;
}

/* Adds the programs of one file. With --link, all the other files are linked into this one. */
static void plan_file(planner *self, const found_file *file)
{
    plan *whole = self->plan;
    source from = {whole, self->cache, buffer_span(&self->launch_sizes), file->path,
                   .programs = &whole->programs};
    source_open(&from);
    rules_mark_used(&from.rules);
    if (whole->link)
        EACH (other, self->operands.files)
            if (other != file && is_wanted(other))
                source_link(&from, other->path);
    source_choose_devices(&from, path_has_extension(file->path, ".spv"));

    const manifest *excluded_by =
        rules_skip(&from.rules, false) ? from.rules.skip_rule->owner : from.rules.linker;
    size_t before = whole->programs.count;
    if (excluded_by && !whole->unsaved && !whole->link) {
        print_notice("%s is left out, as %s asks", file->path, buffer_text(&excluded_by->path));
    } else {
        if (from.devices.count > 0 || whole->needs_no_device)
            source_add_programs(&from);
        self->for_other_devices += whole->programs.count == before;
    }
    self->status = from.status;
    source_close(&from);
}

static void add_recorded(source *from, const recorded *each, size_t number)
{
    buffer label = {0};
    buffer_format(&label, "%s %zu", each->is_object ? "object" : "program", number);
    source_choose_devices(from, each->has_spirv);
    planned *program = source_add_bare_program(from, plan_keep(from->plan, buffer_span(&label)));
    program->resolved = each->recipe;
    launch_sizes_merge(&program->launch_sizes, each->launch_sizes);
    buffer_free(&label);
}

/* Adds the programs of a recording. A manifest's settings apply to it only under a key that ends in .clrec,
 * since all the others are meant for sources. */
static void plan_recording(planner *self, const char *path)
{
    static const char *const applicable[] = {"devices", "local_sizes", "skip_kernels", NULL};
    plan *whole = self->plan;
    source from = {whole, self->cache, buffer_span(&self->launch_sizes), plan_keep(whole, span_of(path)),
                   .programs = &whole->programs};
    rules_find(&whole->manifests, path, &from.rules);
    EACH (each, from.rules.rules) {
        if (!(*each)->key || !path_has_extension((*each)->key, RECORDING_EXTENSION))
            continue;
        settings_add(&from.settings, *each);
        rule_warn_of_others(*each, applicable, path, "is a recording");
    }
    buffer content = {0};
    recorded_list programs = {0};
    reason why;
    if (whole->link || whole->options.count > 0 || whole->extras.defines.count > 0 ||
        whole->extras.folders.count > 0)
        self->status = complain(EXIT_USAGE,
                                "%s is a recording, and has its own options: it takes no -I, -D, "
                                "--options or --link",
                                path);
    else if (!recording_read(path, &content, &programs, &why))
        self->status = complain(EXIT_FAILED, "%s", why.text);
    else
        EACH (each, programs)
            add_recorded(&from, each, (size_t)(each - programs.items) + 1);
    self->for_other_devices += programs.count > 0 && from.devices.count == 0;
    must(APPEND(whole->strings, content.data));
    must(APPEND(whole->dependencies, from.path));
    LIST_FREE(programs);
    source_close(&from);
}

static void plan_files(planner *self)
{
    find_headers(self);
    bool is_first = true;
    EACH (file, self->operands.files) {
        if (self->status || self->plan->manifests.failed || !is_wanted(file))
            continue;
        if (path_has_extension(file->path, RECORDING_EXTENSION))
            plan_recording(self, file->path);
        else if (is_first || !self->plan->link)
            plan_file(self, file);
        is_first = false;
    }
    if (self->plan->manifests.failed)
        self->status = EXIT_USAGE;
}

/* Lists what the plan depends on besides its sources, and describes what was left out. */
static void sum_up(const planner *self)
{
    plan *whole = self->plan;
    for (span rest = buffer_span(&self->operands.folders), folder; span_split(&rest, '\0', &folder);)
        must(APPEND(whole->dependencies, plan_keep(whole, folder)));
    EACH (each, whole->manifests.manifests)
        if (*each)
            must(APPEND(whole->dependencies, buffer_text(&(*each)->path)));

    const struct {
        size_t count;
        const char *what;
    } parts[] = {{self->headers, self->headers == 1 ? "header" : "headers"},
                 {self->operands.skipped, "that " MANIFEST_NAME " skips"},
                 {self->for_other_devices, "for other devices"}};
    for (size_t i = 0; i < LENGTH(parts); i++)
        if (parts[i].count > 0)
            buffer_format(&whole->left_out, "%s %zu %s", whole->left_out.size > 0 ? "," : "; left out",
                          parts[i].count, parts[i].what);
    tree_warn_of_unused(&whole->manifests);
    if (whole->programs.count == 0)
        print_notice("there is nothing to build: every file is skipped, or is meant for other devices");
}

static int load_devices(plan *self)
{
    bool wants_present = self->which || self->targets.count == 0;
    int status = EXIT_DONE;
    if (wants_present && self->needs_no_device && !self->which)
        device_list_find(&self->devices);
    else if (wants_present)
        status = device_list_load(self->which, &self->devices);
    return status ? status : target_list_load(&self->targets, &self->devices);
}

/* The drivers take tens of milliseconds to start, so another thread reads the files meanwhile. */
static void load_devices_and_read_files(planner *self)
{
    pthread_t scanner;
    bool has_thread = thread_create(&scanner, NULL, mark_header_candidates, self) == 0;
    self->status = load_devices(self->plan);
    if (has_thread)
        pthread_join(scanner, NULL);
    else
        mark_header_candidates(self);
}

int plan_make(plan *self, char **paths, clcache *cache)
{
    planner work = {self, cache, .operands.manifests = &self->manifests};
    self->link |= self->link_options != NULL;
    if (self->link && !self->link_options)
        self->link_options = "";
    EACH (text, self->sizes)
        if (!launch_sizes_add_local(&work.launch_sizes, span_of(*text)))
            work.status = complain(EXIT_USAGE, "--local-size wants [KERNEL=]X[,Y[,Z]], not \"%s\"", *text);
    for (; !work.status && *paths; paths++)
        work.status = operands_add(&work.operands, *paths);
    if (!work.status)
        load_devices_and_read_files(&work);
    if (!work.status)
        plan_files(&work);
    if (!work.status)
        sum_up(&work);
    headers_free(&work.search);
    operands_free(&work.operands);
    buffer_free(&work.launch_sizes);
    return work.status;
}
