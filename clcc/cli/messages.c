#include "cli/messages.h"

#include "base/file.h"
#include "base/printable.h"
#include "cli/build_log.h"
#include "cli/command.h"
#include "cli/terminal.h"
#include "recipe/recipe.h"
#include "recipe/text.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_QUOTED_LINE = 400, SHOWN_IN_FULL = 20, COMMON_CAUSES = 3 };

typedef struct quoted_source {
    buffer text;
    span_list lines;
} quoted_source;

/* The text of an error, and in how many programs it occurred at any location. */
typedef struct cause {
    buffer text;
    size_t programs;
    const char *last_program;
} cause;

/* The messages of one program on one device. */
typedef struct {
    const char *program;
    buffer group; /* identifies the last error or warning and the notes that followed it */
    bool shows_all;
    bool showed_error;
    bool group_is_shown;
} program_log;

static const quoted_source *source_of(messages *self, span file)
{
    size_t place = self->sources.count;
    if (table_get(&self->source_indexes, file, &place))
        return self->sources.items + place;
    table_set(&self->source_indexes, file, place);
    quoted_source *added = must(PUSH(self->sources));
    char *path = must(strndup(file.data, file.size));
    if (self->unsaved && span_is(file, self->unsaved->name))
        buffer_add(&added->text, self->unsaved->data, self->unsaved->size);
    else
        file_read(path, RECIPE_MAX_BYTES, &added->text);
    free(path);
    text_normalize(&added->text);
    for (span rest = buffer_span(&added->text), line; span_split(&rest, '\n', &line);)
        must(APPEND(added->lines, line));
    return added;
}

static void quote(messages *self, const diagnostic *message)
{
    const span_list *lines = &source_of(self, message->file)->lines;
    if (message->line == 0 || message->line > lines->count || message->column == 0)
        return;
    span line = lines->items[message->line - 1];
    if (line.size == 0 || line.size > MAX_QUOTED_LINE)
        return;
    buffer before = {0};
    buffer indent = {0};
    printable_add(&before, (span){line.data, message->column <= line.size ? message->column - 1 : line.size});
    for (const char *byte = buffer_text(&before); byte < buffer_text(&before) + before.size; byte++)
        if ((*byte & 0xC0) != 0x80)
            buffer_add_text(&indent, *byte == '\t' ? "\t" : " ");
    fprintf(stderr, "%5zu | %.*s\n      | %s", message->line, SPAN_ARGS(line), buffer_text(&indent));
    print_styled(stderr, GREEN, "^");
    fputc('\n', stderr);
    buffer_free(&before);
    buffer_free(&indent);
}

static bool has_severity(const diagnostic *message, const char *severity)
{
    return strcmp(message->severity, severity) == 0;
}

static void count_cause(messages *self, span text, const char *program)
{
    size_t place = self->causes.count;
    if (!table_get(&self->cause_indexes, text, &place)) {
        table_set(&self->cause_indexes, text, place);
        buffer_add_span(&((cause *)must(PUSH(self->causes)))->text, text);
    }
    cause *found = self->causes.items + place;
    found->programs += found->last_program != program;
    found->last_program = program;
}

/* Whether no other device or program has reported this diagnostic. A note is a repeat only if it follows the
 * same error or warning as before. */
static bool is_first_occurrence(messages *self, const diagnostic *message, span place, buffer *group)
{
    span text = message->message;
    const char *flag = memmem(text.data, text.size, " [-W", 4); /* Only some drivers name the warning. */
    text.size = flag ? (size_t)(flag - text.data) : text.size;
    /* For a note, a digest stands for all the earlier messages of its group, so the text does not grow. */
    digest above = digest_of(buffer_span(group));
    buffer_truncate(group, 0);
    if (has_severity(message, "note"))
        put_digest(group, above);
    buffer_format(group, "%.*s %s %.*s", SPAN_ARGS(place), message->severity, SPAN_ARGS(text));
    bool is_new = !table_get(&self->seen, buffer_span(group), NULL);
    table_set(&self->seen, buffer_span(group), 0);
    return is_new;
}

static void print_message(const diagnostic *message, const char *place)
{
    style colour = has_severity(message, "error") ? RED : has_severity(message, "warning") ? MAGENTA : CYAN;
    print_styled(stderr, BOLD, "%s: ", place);
    print_styled(stderr, colour, "%s:", message->severity);
    fprintf(stderr, " %.*s\n", SPAN_ARGS(message->message));
}

static void show(messages *self, program_log *from, const diagnostic *message)
{
    bool is_error = has_severity(message, "error");
    bool is_note = has_severity(message, "note");
    buffer place = {0};
    if (message->file.size > 0)
        buffer_format(&place, "%.*s:%zu:%zu", SPAN_ARGS(message->file), message->line, message->column);
    else
        buffer_add_text(&place, from->program);
    if (is_error)
        count_cause(self, message->message, from->program);
    if (!is_note)
        from->group_is_shown = from->shows_all || self->shown < SHOWN_IN_FULL;

    if (is_first_occurrence(self, message, buffer_span(&place), &from->group)) {
        self->errors += is_error;
        self->warnings += has_severity(message, "warning");
        bool is_shown = from->group_is_shown || (is_error && !from->showed_error);
        if (is_shown)
            print_message(message, buffer_text(&place));
        if (from->group_is_shown && message->file.size > 0)
            quote(self, message);
        self->shown += is_shown;
        self->hidden += !is_shown;
        from->showed_error |= is_error;
    }
    buffer_free(&place);
}

void messages_show(messages *self, const char *program, span log, const char *note, bool failed)
{
    program_log from = {program, .shows_all = self->show_all,
                        .group_is_shown = self->show_all || self->shown < SHOWN_IN_FULL};
    for (diagnostic message; diagnostic_next(&log, &message);)
        show(self, &from, &message);
    diagnostic last = {span_of(""), .severity = failed ? "error" : "info", .message = span_of(note)};
    /* The note says why a program failed or was not stored. So it is never left out, and does not count
     * toward the screenful. */
    if (*note) {
        size_t shown = self->shown;
        from.shows_all = true;
        show(self, &from, &last);
        self->shown = shown;
    }
    buffer_free(&from.group);
}

static int by_falling_count(const void *a, const void *b)
{
    const cause *first = a;
    const cause *second = b;
    if (first->programs != second->programs)
        return first->programs > second->programs ? -1 : 1;
    return strcmp(buffer_text(&first->text), buffer_text(&second->text));
}

static void print_common_causes(messages *self)
{
    size_t count = self->causes.count;
    cause *causes = self->causes.items;
    if (count > 0)
        qsort(causes, count, sizeof *causes, by_falling_count);
    for (size_t i = 0; i < count && i < COMMON_CAUSES && causes[i].programs > 1; i++)
        fprintf(stderr, "%s%7zu files: %s\n", i == 0 ? "the most common errors:\n" : "", causes[i].programs,
                buffer_text(&causes[i].text));
}

void messages_finish(messages *self)
{
    if (self->hidden > 0) {
        fflush(stdout);
        print_common_causes(self);
        fprintf(stderr, "%zu more message%s not shown; give --all-messages, or name one file\n", self->hidden,
                plural(self->hidden));
    }
    EACH (each, self->causes)
        buffer_free(&each->text);
    EACH (each, self->sources) {
        buffer_free(&each->text);
        LIST_FREE(each->lines);
    }
    LIST_FREE(self->causes);
    LIST_FREE(self->sources);
    table_free(&self->cause_indexes);
    table_free(&self->source_indexes);
    table_free(&self->seen);
}
