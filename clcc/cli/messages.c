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

/* An error's text, wherever it occurs. */
typedef struct cause {
    buffer text;
    size_t programs;
    const char *last_program;
} cause;

/* The messages of one program on one device. */
typedef struct {
    const char *program;
    buffer thread; /* the last error or warning, with the notes that followed it */
    bool showed_error;
    bool thread_is_shown;
} program_log;

static const quoted_source *source_of(messages *self, span file)
{
    size_t place = self->sources.count;
    if (table_get(&self->source_places, file, &place))
        return self->sources.items + place;
    table_set(&self->source_places, file, place);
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

static void count_cause(messages *self, span text, const char *program)
{
    size_t place = self->causes.count;
    if (!table_get(&self->cause_places, text, &place)) {
        table_set(&self->cause_places, text, place);
        buffer_add_span(&((cause *)must(PUSH(self->causes)))->text, text);
    }
    cause *found = self->causes.items + place;
    found->programs += found->last_program != program;
    found->last_program = program;
}

/* Whether no device and no other program has said this yet. */
static bool is_news(messages *self, const diagnostic *message, span place, buffer *thread)
{
    span text = message->message;
    const char *flag = memmem(text.data, text.size, " [-W", 4); /* Only some drivers name the warning. */
    text.size = flag ? (size_t)(flag - text.data) : text.size;
    /* A digest stands for the messages above a note, however many there are. */
    digest above = digest_of(buffer_span(thread));
    buffer_truncate(thread, 0);
    if (strcmp(message->severity, "note") == 0)
        put_digest(thread, above);
    buffer_format(thread, "%.*s %s %.*s", SPAN_ARGS(place), message->severity, SPAN_ARGS(text));
    bool is_new = !table_get(&self->seen, buffer_span(thread), NULL);
    table_set(&self->seen, buffer_span(thread), 0);
    return is_new;
}

static void print_message(const diagnostic *message, const char *place)
{
    style colour = message->severity[0] == 'e' ? RED : message->severity[0] == 'w' ? MAGENTA : CYAN;
    print_styled(stderr, BOLD, "%s: ", place);
    print_styled(stderr, colour, "%s:", message->severity);
    fprintf(stderr, " %.*s\n", SPAN_ARGS(message->message));
}

static void show(messages *self, program_log *from, const diagnostic *message)
{
    bool is_error = strcmp(message->severity, "error") == 0;
    bool is_note = strcmp(message->severity, "note") == 0;
    buffer place = {0};
    if (message->file.size > 0)
        buffer_format(&place, "%.*s:%zu:%zu", SPAN_ARGS(message->file), message->line, message->column);
    else
        buffer_add_text(&place, from->program);
    if (is_error)
        count_cause(self, message->message, from->program);
    if (!is_note)
        from->thread_is_shown = self->show_all || self->shown < SHOWN_IN_FULL;

    if (is_news(self, message, buffer_span(&place), &from->thread)) {
        self->errors += is_error;
        self->warnings += strcmp(message->severity, "warning") == 0;
        bool is_shown = from->thread_is_shown || (is_error && !from->showed_error);
        if (is_shown)
            print_message(message, buffer_text(&place));
        if (from->thread_is_shown && message->file.size > 0)
            quote(self, message);
        self->shown += is_shown;
        self->hidden += !is_shown;
        from->showed_error |= is_error;
    }
    buffer_free(&place);
}

void messages_show(messages *self, const char *program, span log, const char *note, bool failed)
{
    program_log from = {program, .thread_is_shown = self->show_all || self->shown < SHOWN_IN_FULL};
    for (diagnostic message; diagnostic_next(&log, &message);)
        show(self, &from, &message);
    diagnostic last = {span_of(""), .severity = failed ? "error" : "info", .message = span_of(note)};
    /* The note says why a program failed or was not stored, so it is never left out. */
    if (*note) {
        bool show_all = self->show_all;
        size_t shown = self->shown;
        self->show_all = true;
        show(self, &from, &last);
        self->show_all = show_all;
        self->shown = shown;
    }
    buffer_free(&from.thread);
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
    table_free(&self->cause_places);
    table_free(&self->source_places);
    table_free(&self->seen);
}
