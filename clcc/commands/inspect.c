/* `clcc inspect`: finds the binaries that the operands stand for, which are sources, bundles, keys or binary
 * files. inspect/kernel_table.h reads their kernels. */
#include "base/file.h"
#include "cli/extension.h"
#include "cli/terminal.h"
#include "compile/results.h"
#include "inspect/kernel_table.h"
#include "plan/planner.h"
#include "storage/browse.h"
#include "storage/output_file.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    size_t order;
    const planned *program;
    const device *device;
    buffer binary;
} built_program;

typedef struct {
    plan plan;
    kernel_table table;
    messages messages;
    LIST(built_program) built;

    const char *key; /* the start of the wanted entry's key, or "" for every entry */
    size_t matches;
    bool knows_devices;
    device_list present;
} inspection;

/* ---- Sources ---- */

static void on_result(void *user, const result *each)
{
    inspection *self = user;
    bool failed = each->status == RESULT_FAILED;
    progress_clear();
    messages_show(&self->messages, each->program->name, each->log, failed ? each->note : "", failed);
    built_program added = {each->order, each->program, each->device, {0}};
    if (failed)
        return;
    must(buffer_add(&added.binary, each->binary.data, each->binary.size));
    must(APPEND(self->built, added));
}

static int by_order(const void *a, const void *b)
{
    size_t first = ((const built_program *)a)->order;
    size_t second = ((const built_program *)b)->order;
    return (first > second) - (first < second);
}

/* Wraps a binary that is not in the cache as an entry. */
static entry bare_entry(const char *file, span device_name, span binary)
{
    span none = span_of("");
    return (entry){.device = device_name,
                   .name = span_of(file),
                   .identity = none,
                   .ingredients = none,
                   .kernels = none,
                   .options = none,
                   .binary = binary,
                   .fallback = none};
}

static int inspect_sources(inspection *self, char **paths, worker_options workers)
{
    builder settings = {JOB_STORE,          .wants_binary = true, .quiet = true,
                        .workers = workers, .user = self,         .finished = on_result};
    clcache *cache = command_open_cache();
    int status = plan_make(&self->plan, paths, cache);
    if (!status)
        status = builder_run(&settings, &self->plan, cache);
    messages_finish(&self->messages);
    SORT(self->built, by_order);
    EACH (each, self->built) {
        const device_info *info = &each->device->device_info;
        entry program = bare_entry(each->program->name, buffer_span(&info->name), buffer_span(&each->binary));
        if (!workers_interruption())
            kernel_table_add(&self->table, &program, span_of(each->program->variant), info->id ? info : NULL);
        buffer_free(&each->binary);
    }
    LIST_FREE(self->built);
    clcache_close(cache);
    return status;
}

/* ---- Entries and binary files ---- */

/* Whether --device and --target choose an entry's device. `present` is that device, or NULL if it is
 * absent. */
static bool is_chosen(const inspection *self, span device_name, const device *present)
{
    const plan *asked = &self->plan;
    bool chosen = !asked->which ? asked->targets.count == 0
                  : present     ? device_matches(present, asked->which)
                                : absent_device_matches(device_name, asked->which);
    EACH (list, asked->targets)
        for (span rest = span_of(*list), each; span_split(&rest, ',', &each);)
            chosen |= span_equal(each, device_name);
    return chosen;
}

static void visit_entry(void *user, const stored_entry *each)
{
    inspection *self = user;
    if (!span_starts_with(span_of(digest_to_hex(each->key).text), self->key))
        return;
    if (!self->knows_devices)
        device_list_find(&self->present);
    self->knows_devices = true;
    const device *present = NULL;
    EACH (candidate, self->present)
        if (entry_is_for(&each->entry, &candidate->device_info) &&
            (!present || is_chosen(self, each->entry.device, candidate)))
            present = candidate;
    if (!is_chosen(self, each->entry.device, present))
        return;
    self->matches++;
    span variant = each->named ? each->named->variant : span_of("");
    kernel_table_add(&self->table, &each->entry, variant, present ? &present->device_info : NULL);
}

/* Inspects all the entries of a bundle or, when `bundle` is NULL, those of the cache whose keys start with
 * `key`. */
static int inspect_entries(inspection *self, char *bundle, const char *key)
{
    self->key = key;
    self->matches = 0;
    int status = browse((char *[]){bundle, NULL}, visit_entry, self);
    if (status || self->matches > 0)
        return status;
    if (bundle)
        return complain(EXIT_FAILED,
                        "%s has no entry for the chosen devices; \"clcc list %s\" shows what it has", bundle,
                        bundle);
    return complain(
        EXIT_FAILED,
        "%s is neither a file nor the start of a key for the chosen devices; \"clcc list\" shows the keys",
        key);
}

static int inspect_raw_binary(inspection *self, const char *path)
{
    buffer binary = {0};
    int error = file_read(path, SIZE_MAX, &binary);
    entry program = bare_entry(path, span_of("its device"), buffer_span(&binary));
    bool known = !error && kernel_table_add(&self->table, &program, span_of(""), NULL);
    buffer_free(&binary);
    if (error)
        return complain(EXIT_FAILED, "cannot read %s: %s", path, file_strerror(error));
    return known ? EXIT_DONE
                 : complain(EXIT_FAILED,
                            "%s is damaged, or has no machine code that clcc can read; inspect its source",
                            path);
}

static int inspect_all(inspection *self, char **operands, worker_options workers)
{
    LIST(char *) sources = {0};
    int status = EXIT_DONE;
    for (char *path; (path = *operands); operands++) {
        if (access(path, F_OK) != 0 && *path && !path[strspn(path, "0123456789abcdef")])
            status = worse_status(status, inspect_entries(self, NULL, path));
        else if (path_has_extension(path, ".bundle") || output_holds(path, OUTPUT_BUNDLE))
            status = worse_status(status, inspect_entries(self, path, ""));
        else if (output_holds(path, OUTPUT_BINARY))
            status = worse_status(status, inspect_raw_binary(self, path));
        else
            must(APPEND(sources, path));
    }
    must(APPEND(sources, NULL));
    if (sources.count > 1)
        status = worse_status(status, inspect_sources(self, sources.items, workers));
    LIST_FREE(sources);
    return worse_status(status, self->table.status);
}

static int run(const command *self, int argc, char **argv)
{
    inspection job = {0};
    worker_options workers = {0};
    bool json = false;
    const option options[] = {
        {"disassemble", 0, NULL, "also disassemble each kernel, with its vendor's disassembler",
         .flag = &job.table.disassembles},
        {"json", 0, NULL, "print JSON", .flag = &json},
        PLAN_OPTIONS(&job.plan),
        WORKER_OPTIONS(&workers),
    };
    char **operands = command_parse(self, argc, argv, options, LENGTH(options));
    job.table.rows = must(json_array());
    int status = inspect_all(&job, operands, workers);
    if (!status && json_array_size(job.table.rows) == 0)
        print_notice("there is no kernel to show");
    kernel_table_print(&job.table, json);
    device_list_free(&job.present);
    plan_free(&job.plan);
    return status;
}

const command inspect_command = {
    "inspect", "PATH|BUNDLE|KEY...", "Show each kernel's registers, spills, memory use and code size",
    1,         ANY_NUMBER,           run};
