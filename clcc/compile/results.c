#include "compile/results.h"

#include "base/quantity.h"
#include "cli/build_log.h"
#include "cli/terminal.h"
#include "storage/capacity.h"

#include <stdlib.h>
#include <string.h>

typedef struct row {
    size_t order;
    result_status status;
    bool stored;
    digest key;
    json_t *json; /* NULL for text */
} row;

static const char *status_word(const results *self, result_status status)
{
    static const char *const words[] = {
        [RESULT_BUILT] = "built", [RESULT_CACHED] = "cached", [RESULT_FAILED] = "failed"};
    return self->checking && status == RESULT_BUILT ? "ok" : words[status];
}

void results_begin(results *self, const plan *work)
{
    bool is_one_file = true;
    EACH (program, work->programs)
        is_one_file &= strcmp(program->name, work->programs.items[0].name) == 0;
    self->messages.show_all |= is_one_file;
    self->messages.unsaved = work->unsaved;
}

static void show(results *self, const result *each)
{
    const char *name = each->program->name;
    if (!self->quiet || each->status == RESULT_FAILED) {
        const char *variant = each->program->variant;
        print_styled(stdout, each->status == RESULT_FAILED ? RED : GREEN, "%-6s",
                     status_word(self, each->status));
        printf("  %s%s%s%s  on %s", name, *variant ? " [" : "", variant, *variant ? "]" : "",
               buffer_text(&each->device->device_info.name));
        if (each->nanoseconds > 0 && each->status == RESULT_BUILT)
            printf("  (%s)", duration_text(each->nanoseconds).text);
        putchar('\n');
    }
    if (each->status != RESULT_CACHED || each->log.size > 0 || self->verbose)
        fflush(stdout);
    span log = each->log;
    if (self->verbose && log.size > 0)
        fprintf(stderr, "%.*s%s", SPAN_ARGS(log), log.data[log.size - 1] == '\n' ? "" : "\n");
    /* A cached program's note was shown when it was built. */
    messages_show(&self->messages, name, self->verbose ? span_of("") : log,
                  each->status != RESULT_CACHED || self->verbose ? each->note : "",
                  each->status == RESULT_FAILED);
}

static json_t *diagnostics_json(span log)
{
    json_t *all = json_array();
    for (diagnostic each; diagnostic_next(&log, &each);) {
        json_t *message =
            json_pack("{s:s, s:o}", "severity", each.severity, "message", json_text(each.message));
        if (each.file.size > 0)
            json_object_update_new(message,
                                   json_pack("{s:o, s:I, s:I}", "file", json_text(each.file), "line",
                                             (json_int_t)each.line, "column", (json_int_t)each.column));
        json_array_append_new(all, message);
    }
    return all;
}

static json_t *result_json(const results *self, const result *each)
{
    return must(json_pack(
        "{s:o, s:o, s:o, s:s, s:s, s:b, s:o, s:o, s:o}", "file", json_text(span_of(each->program->name)),
        "variant", json_text(span_of(each->program->variant)), "device",
        json_text(buffer_span(&each->device->device_info.name)), "key",
        each->stored ? digest_to_hex(each->key).text : "", "status", status_word(self, each->status),
        "stored", each->stored, "note", json_text(span_of(each->note)), "log", json_text(each->log),
        "diagnostics", diagnostics_json(each->log)));
}

void results_add(results *self, const result *each)
{
    self->counts[each->status]++;
    row added = {each->order, each->status, each->stored, each->key,
                 self->json ? result_json(self, each) : NULL};
    must(APPEND(self->rows, added));
    if (!self->json) {
        progress_clear();
        show(self, each);
    }
}

int results_check_kept(results *self, const clcache *cache)
{
    digest_list keys = {0};
    EACH (each, self->rows)
        if (each->stored)
            APPEND(keys, each->key);
    int status = capacity_check(cache, &keys, "built or found");
    LIST_FREE(keys);
    EACH (each, self->rows) {
        if (!status || !each->stored || capacity_kept(cache, each->key))
            continue;
        self->counts[each->status]--;
        self->counts[RESULT_FAILED]++;
        json_object_update_new(
            each->json, json_pack("{s:s, s:b, s:s, s:s}", "status", status_word(self, RESULT_FAILED),
                                  "stored", false, "key", "", "note",
                                  "it was evicted, since the results do not all fit the cache's size limit"));
    }
    return status;
}

static int by_order(const void *a, const void *b)
{
    size_t first = ((const row *)a)->order;
    size_t second = ((const row *)b)->order;
    return (first > second) - (first < second);
}

static void print_rows(results *self)
{
    json_t *values = json_array();
    SORT(self->rows, by_order);
    EACH (each, self->rows)
        json_array_append_new(values, each->json);
    json_print(json_pack("{s:o}", "results", values));
}

static void print_count(const results *self, const plan *work)
{
    buffer line = {0};
    for (result_status status = RESULT_BUILT; status <= RESULT_FAILED; status++)
        if (status != RESULT_CACHED || !self->checking)
            buffer_format(&line, "%s%s %zu", line.size > 0 ? ", " : "", status_word(self, status),
                          self->counts[status]);
    size_t errors = self->messages.errors;
    size_t warnings = self->messages.warnings;
    if (errors > 0 && !self->verbose)
        buffer_format(&line, "; %zu error%s", errors, plural(errors));
    if (warnings > 0 && !self->verbose)
        buffer_format(&line, "%s %zu warning%s", errors > 0 ? "," : ";", warnings, plural(warnings));
    print_total("%s%s", buffer_text(&line), buffer_text(&work->left_out));
    buffer_free(&line);
}

void results_finish(results *self, const plan *work)
{
    progress_clear();
    messages_finish(&self->messages);
    if (self->json)
        print_rows(self);
    else if (!self->quiet && (self->rows.count > 1 || work->left_out.size > 0))
        print_count(self, work);
    LIST_FREE(self->rows);
}
