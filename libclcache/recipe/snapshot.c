#include "recipe/snapshot.h"

#include "base/file.h"
#include "base/table.h"
#include "recipe/includes.h"
#include "recipe/text.h"

#include <errno.h>
#include <string.h>

/* Followed by "UNIT-FILE". A driver's own cache may replay a log, so real names stay out of what it compiles. */
#define NEUTRAL_NAME "clcache-source-"

static void add_with_folder(const snapshot *self, size_t unit, span text, buffer *out)
{
    for (const char *mark; text.size > 0 && (mark = memchr(text.data, '\0', text.size));) {
        buffer_add(out, text.data, (size_t)(mark - text.data));
        buffer_format(out, "%s/%zu", buffer_text(&self->folder), unit);
        text = span_from(text, (size_t)(mark - text.data) + 1);
    }
    buffer_add_span(out, text);
}

static void add_file(const snapshot *self, const recipe *from, size_t unit, size_t index, buffer *out)
{
    const recipe_unit *owner = ITEMS(recipe_unit, from->units) + unit;
    const recipe_file *file = ITEMS(recipe_file, owner->files) + index;
    buffer_add_text(out, "#line 1 ");
    if (owner->uses_names && file->name.size > 0)
        text_add_literal(out, buffer_span(&file->name));
    else
        buffer_format(out, "\"" NEUTRAL_NAME "%zu-%zu\"", unit, index);
    buffer_add_text(out, "\n");
    add_with_folder(self, unit, buffer_span(&file->text), out);
}

void snapshot_source(const snapshot *self, const recipe *from, size_t unit, buffer *source)
{
    add_with_folder(self, unit, buffer_span(&ITEMS(recipe_unit, from->units)[unit].prelude), source);
    add_file(self, from, unit, 0, source);
}

static int write_unit(const snapshot *self, const recipe *from, size_t unit)
{
    buffer path = {0};
    buffer text = {0};
    buffer_format(&path, "%s/%zu", buffer_text(&self->folder), unit);
    size_t folder_size = path.size;
    int error = folder_make(buffer_text(&path));
    for (size_t i = 1; !error && i < COUNT(recipe_file, ITEMS(recipe_unit, from->units)[unit].files); i++) {
        buffer_truncate(&path, folder_size);
        buffer_format(&path, "/%zu", i);
        buffer_truncate(&text, 0);
        add_file(self, from, unit, i, &text);
        error = path.failed || text.failed ? ENOMEM : file_create(buffer_text(&path), buffer_span(&text), 0600);
    }
    buffer_free(&path);
    buffer_free(&text);
    return error;
}

static bool has_includes(const recipe_unit *unit)
{
    const buffer *text = &ITEMS(recipe_file, unit->files)->text;
    return !unit->is_spirv && strlen(buffer_text(text)) < text->size;
}

bool snapshot_write(const recipe *from, snapshot *out, reason *why)
{
    *out = (snapshot){0};
    for (size_t unit = 0; unit < COUNT(recipe_unit, from->units); unit++) {
        if (!has_includes(ITEMS(recipe_unit, from->units) + unit))
            continue;
        if (out->folder.size == 0 && !folder_make_private(&out->folder, why))
            return false;
        if (strpbrk(buffer_text(&out->folder), "\"\\?\r\n"))
            return because(why, "an #include cannot spell %s; set TMPDIR", buffer_text(&out->folder));
        int error = write_unit(out, from, unit);
        if (error)
            return because(why, "cannot write headers to %s: %s", buffer_text(&out->folder), strerror(error));
    }
    return true;
}

void snapshot_remove(snapshot *self)
{
    if (self->folder.size > 0)
        folder_remove(buffer_text(&self->folder));
    buffer_free(&self->folder);
}

snapshot_verdict snapshot_clean_log(const snapshot *self, buffer *log)
{
    snapshot_verdict verdict = SNAPSHOT_SUFFICED;
    buffer cleaned = {0};
    const char *rest = buffer_text(log);
    for (const char *found; self->folder.size > 0 && (found = strstr(rest, buffer_text(&self->folder)));) {
        buffer_add(&cleaned, rest, (size_t)(found - rest));
        const char *unit = found + self->folder.size;
        unit += *unit == '/';
        size_t digits = strspn(unit, "0123456789");
        rest = unit + digits + (unit[digits] == '/');
        if (span_starts_with((span){rest, strnlen(rest, sizeof MISSING_FOLDER)}, MISSING_FOLDER)) {
            rest += strlen(MISSING_FOLDER);
            verdict = verdict ? verdict : SNAPSHOT_LACKED_HEADER;
        } else if (*rest == UNKNOWN_FILE[0]) {
            verdict = SNAPSHOT_LACKED_ANSWER;
        } else {
            buffer_format(&cleaned, NEUTRAL_NAME "%.*s-", (int)digits, unit);
        }
    }
    buffer_add_text(&cleaned, rest);
    buffer_free(log);
    *log = cleaned;
    return verdict;
}

void snapshot_names(const recipe *from, buffer *names)
{
    buffer number = {0};
    EACH(recipe_unit, unit, from->units)
        EACH(recipe_file, file, unit->files) {
            buffer_truncate(&number, 0);
            buffer_format(&number, "%td-%td", unit - ITEMS(recipe_unit, from->units), file - ITEMS(recipe_file, unit->files));
            text_add_fact(names, buffer_text(&number), file->name.size > 0 ? buffer_span(&file->name) : span_of("<computed include>"));
        }
    buffer_free(&number);
}

void snapshot_name_log_with(span names, span log, buffer *named)
{
    table places = {0};
    for (span rest = names, number, name; text_next_fact(&rest, &number, &name);)
        table_set(&places, number, (size_t)(number.data - names.data));
    for (const char *found; log.size > 0 && (found = memmem(log.data, log.size, NEUTRAL_NAME, strlen(NEUTRAL_NAME)));) {
        size_t start = (size_t)(found - log.data);
        span number = {found + strlen(NEUTRAL_NAME), 0};
        size_t end = start + strlen(NEUTRAL_NAME);
        for (; end < log.size && (log.data[end] == '-' || (log.data[end] >= '0' && log.data[end] <= '9')); end++)
            number.size++;
        span name = {found, end - start};
        size_t place;
        if (table_get(&places, number, &place)) {
            span line = span_from(names, place);
            text_next_fact(&line, &number, &name);
        }
        buffer_add(named, log.data, start);
        buffer_add_span(named, name);
        log = span_from(log, end);
    }
    buffer_add_span(named, log);
    table_free(&places);
}

void snapshot_name_log(const recipe *from, span log, buffer *named)
{
    buffer names = {0};
    if (span_contains(log, NEUTRAL_NAME))
        snapshot_names(from, &names);
    snapshot_name_log_with(buffer_span(&names), log, named);
    buffer_free(&names);
}
