#include "compile/results.h"

#include "base/file.h"
#include "base/quantity.h"
#include "cli/build_log.h"
#include "cli/terminal.h"
#include "recipe/text.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_QUOTED_LINE = 400 };

typedef struct {
    size_t order;
    json_t *value;
} row;

static const char *status_word(const results *self, result_status status)
{
    static const char *const words[] = {
        [RESULT_BUILT] = "built", [RESULT_CACHED] = "cached", [RESULT_FAILED] = "failed"};
    return self->checking && status == RESULT_BUILT ? "ok" : words[status];
}

static span source_line(results *self, span file, size_t number)
{
    if (!span_equal(file, buffer_span(&self->quoted_name))) {
        buffer_truncate(&self->quoted_name, 0);
        buffer_truncate(&self->quoted_text, 0);
        buffer_add_span(&self->quoted_name, file);
        if (self->unsaved && span_is(file, self->unsaved->name))
            buffer_add(&self->quoted_text, self->unsaved->data, self->unsaved->size);
        else
            file_read(buffer_text(&self->quoted_name), RECIPE_MAX_BYTES, &self->quoted_text);
        text_normalize(&self->quoted_text);
    }
    span rest = buffer_span(&self->quoted_text);
    for (span line; span_split(&rest, '\n', &line);)
        if (--number == 0)
            return line;
    return span_of("");
}

static void quote(results *self, const diagnostic *message)
{
    span line = source_line(self, message->file, message->line);
    if (line.size == 0 || line.size > MAX_QUOTED_LINE || message->column == 0)
        return;
    buffer indent = {0};
    for (size_t i = 0; i + 1 < message->column && i < line.size; i++)
        if ((line.data[i] & 0xC0) != 0x80)
            buffer_add_text(&indent, line.data[i] == '\t' ? "\t" : " ");
    fprintf(stderr, "%5zu | %.*s\n      | %s%s^%s\n", message->line, SPAN_ARGS(line), buffer_text(&indent),
            styled(stderr, GREEN), styled(stderr, PLAIN));
    buffer_free(&indent);
}

/* A message without a place belongs to its program. */
static void add_place(buffer *out, const diagnostic *message, const char *program)
{
    if (message->file.size > 0)
        buffer_format(out, "%.*s:%zu:%zu", SPAN_ARGS(message->file), message->line, message->column);
    else
        buffer_add_text(out, program);
}

/* Whether no device has said this yet. `thread` is the last message with the notes that followed it. */
static bool is_news(results *self, const diagnostic *message, span place, buffer *thread)
{
    span text = message->message;
    const char *flag = memmem(text.data, text.size, " [-W", 4); /* Only some drivers name the warning. */
    text.size = flag ? (size_t)(flag - text.data) : text.size;
    if (strcmp(message->severity, "note") != 0)
        buffer_truncate(thread, 0);
    buffer_format(thread, "%.*s %s %.*s\n", SPAN_ARGS(place), message->severity, SPAN_ARGS(text));
    bool is_new = !table_get(&self->shown, buffer_span(thread), NULL);
    table_set(&self->shown, buffer_span(thread), 0);
    return is_new;
}

static void show_message(results *self, const diagnostic *message, const char *program, buffer *thread)
{
    buffer place = {0};
    add_place(&place, message, program);
    if (is_news(self, message, buffer_span(&place), thread)) {
        style colour = message->severity[0] == 'e' ? RED : message->severity[0] == 'w' ? MAGENTA : CYAN;
        fprintf(stderr, "%s%s: %s%s:%s %.*s\n", styled(stderr, BOLD), buffer_text(&place),
                styled(stderr, colour), message->severity, styled(stderr, PLAIN),
                SPAN_ARGS(message->message));
        if (message->file.size > 0)
            quote(self, message);
    }
    buffer_free(&place);
}

static void show(results *self, const result *each)
{
    const char *name = each->program->name;
    if (!self->quiet || each->status == RESULT_FAILED) {
        const char *variant = each->program->variant;
        printf("%s%-6s%s  %s%s%s%s  on %s", styled(stdout, each->status == RESULT_FAILED ? RED : GREEN),
               status_word(self, each->status), styled(stdout, PLAIN), name, *variant ? " [" : "", variant,
               *variant ? "]" : "", buffer_text(&each->device->target.name));
        if (each->nanoseconds > 0 && each->status == RESULT_BUILT)
            printf("  (%s)", duration_text(each->nanoseconds).text);
        putchar('\n');
    }
    if (each->status != RESULT_CACHED || each->log.size > 0 || self->verbose)
        fflush(stdout);
    span log = each->log;
    buffer thread = {0};
    if (self->verbose && log.size > 0)
        fprintf(stderr, "%.*s%s", SPAN_ARGS(log), log.data[log.size - 1] == '\n' ? "" : "\n");
    for (diagnostic message; !self->verbose && diagnostic_next(&log, &message);)
        show_message(self, &message, name, &thread);
    diagnostic note = {span_of(""), .severity = each->status == RESULT_FAILED ? "error" : "info",
                       .message = span_of(each->note)};
    /* What finishing had to say was said when it was built. */
    if (note.message.size > 0 && (each->status != RESULT_CACHED || self->verbose))
        show_message(self, &note, name, &thread);
    buffer_free(&thread);
}

static json_t *diagnostics_json(span log)
{
    json_t *messages = json_array();
    for (diagnostic each; diagnostic_next(&log, &each);) {
        json_t *message =
            json_pack("{s:s, s:o}", "severity", each.severity, "message", json_text(each.message));
        if (each.file.size > 0)
            json_object_update_new(message,
                                   json_pack("{s:o, s:I, s:I}", "file", json_text(each.file), "line",
                                             (json_int_t)each.line, "column", (json_int_t)each.column));
        json_array_append_new(messages, message);
    }
    return messages;
}

void results_add(results *self, const result *each)
{
    self->counts[each->status]++;
    if (!self->json) {
        progress_clear();
        show(self, each);
        return;
    }
    json_t *value = json_pack(
        "{s:o, s:o, s:o, s:s, s:s, s:b, s:o, s:o, s:o}", "file", json_text(span_of(each->program->name)),
        "variant", json_text(span_of(each->program->variant)), "device",
        json_text(buffer_span(&each->device->target.name)), "key", each->key.text, "status",
        status_word(self, each->status), "stored", each->stored, "note", json_text(span_of(each->note)),
        "log", json_text(each->log), "diagnostics", diagnostics_json(each->log));
    row added = {each->order, must(value)};
    must(buffer_add(&self->rows, &added, sizeof added));
}

static int by_order(const void *a, const void *b)
{
    size_t first = ((const row *)a)->order;
    size_t second = ((const row *)b)->order;
    return (first > second) - (first < second);
}

void results_finish(results *self)
{
    progress_clear();
    const size_t *counts = self->counts;
    if (self->json) {
        json_t *values = json_array();
        if (self->rows.size > 0)
            qsort(self->rows.data, COUNT(row, self->rows), sizeof(row), by_order);
        EACH (row, each, self->rows)
            json_array_append_new(values, each->value);
        json_print(json_pack("{s:o}", "results", values));
    } else if (!self->quiet && !self->checking &&
               counts[RESULT_BUILT] + counts[RESULT_CACHED] + counts[RESULT_FAILED] > 1) {
        fflush(stdout);
        fprintf(stderr, "built %zu, cached %zu, failed %zu\n", counts[RESULT_BUILT], counts[RESULT_CACHED],
                counts[RESULT_FAILED]);
    }
    table_free(&self->shown);
    buffer_free(&self->rows);
    buffer_free(&self->quoted_name);
    buffer_free(&self->quoted_text);
}
