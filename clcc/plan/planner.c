#include "plan/planner.h"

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
    size_t headers;
    size_t for_other_devices;
    int status;
} planner;

static void learn_includes(planner *self, const char *path, header_search *search)
{
    planned_list programs = {0};
    source from = {self->plan, self->cache, .path = path, .programs = &programs, .is_trial = true};
    source_open(&from);
    source_add_programs(&from);
    EACH (program, programs) {
        recipe read;
        if (planned_resolve(program, &read, NULL) == 0)
            headers_learn(search, &read);
        recipe_free(&read);
    }
    planned_list_free(&programs);
    source_close(&from);
}

/* A file counts as an includer even if it is skipped or is for other devices. */
static void find_headers(planner *self)
{
    header_search search = {0};
    EACH (file, self->operands.files)
        file->is_header = !file->is_operand && !file->is_skipped && path_has_extension(file->path, ".cl") &&
                          headers_consider(&search, file->path);
    EACH (file, self->operands.files)
        if (file->is_header || (search.undecided > 0 && !path_has_extension(file->path, RECORDING_EXTENSION)))
            learn_includes(self, file->path, &search);
    EACH (file, self->operands.files) {
        file->is_header = file->is_header && headers_has(&search, file->path);
        self->headers += file->is_header;
    }
    headers_free(&search);
}

static bool is_wanted(const found_file *file)
{
    return !file->is_skipped && !file->is_header;
}

/* With --link, the other files join this one. */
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

    const manifest *objector =
        rules_skip(&from.rules, false) ? from.rules.skip_rule->owner : from.rules.linker;
    size_t before = whole->programs.count;
    if (objector && !whole->unsaved && !whole->link) {
        complain(0, "%s is left out, as %s asks", file->path, buffer_text(&objector->path));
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

/* A manifest's top level is for sources. Only a key of "files" can mean a recording. */
static void plan_recording(planner *self, const char *path)
{
    static const char *const honoured[] = {"devices", "local_sizes", "skip_kernels", NULL};
    plan *whole = self->plan;
    source from = {whole, self->cache, buffer_span(&self->launch_sizes), plan_keep(whole, span_of(path)),
                   .programs = &whole->programs};
    rules_find(&whole->manifests, path, &from.rules);
    EACH (each, from.rules.rules) {
        if (!(*each)->key || !path_has_extension((*each)->key, RECORDING_EXTENSION))
            continue;
        settings_add(&from.settings, *each);
        rule_warn_of_others(*each, honoured, path, "is a recording");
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
        complain(0, "there is nothing to build: no file is left for the chosen devices");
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
    bool wants_present = self->which || self->targets.count == 0;
    if (wants_present && self->needs_no_device && !self->which)
        device_list_find(&self->devices);
    else if (wants_present && !work.status)
        work.status = device_list_load(self->which, &self->devices);
    if (!work.status)
        work.status = target_list_load(&self->targets, &self->devices);
    if (!work.status)
        plan_files(&work);
    if (!work.status)
        sum_up(&work);
    operands_free(&work.operands);
    buffer_free(&work.launch_sizes);
    return work.status;
}
