#include "recipe/snapshot.h"

#include "base/fact.h"
#include "base/file.h"
#include "base/table.h"
#include "recipe/includes.h"
#include "recipe/text.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Followed by "UNIT-FILE". A driver's own cache may replay a log, so real names stay out of what it compiles.
 */
#define NEUTRAL_NAME "clcache-source-"

static void add_with_folder(const snapshot *self, size_t unit, span text, buffer *out)
{
    for (const char *slot; text.size > 0 && (slot = memchr(text.data, '\0', text.size));) {
        buffer_add(out, text.data, (size_t)(slot - text.data));
        buffer_format(out, "%s/%zu", buffer_text(&self->folder), unit);
        text = span_from(text, (size_t)(slot - text.data) + 1);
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
        error =
            path.failed || text.failed ? ENOMEM : file_create(buffer_text(&path), buffer_span(&text), 0600);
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

/* A log that names a file as the driver read it also counts the lines that we put before its first. */
static const char *add_line_number(buffer *out, const char *at, size_t added_lines)
{
    if (at[0] != ':' || !isdigit((unsigned char)at[1]))
        return at;
    char *end;
    size_t line = strtoul(at + 1, &end, 10);
    buffer_format(out, ":%zu", line > added_lines ? line - added_lines : 1);
    return end;
}

static const char *add_neutral_path(buffer *out, const char *path, snapshot_verdict *verdict)
{
    const char *unit = path + (*path == '/');
    size_t digits = strspn(unit, "0123456789");
    const char *name = unit + digits + (unit[digits] == '/');
    if (strncmp(name, MISSING_FOLDER, strlen(MISSING_FOLDER)) == 0) {
        *verdict = *verdict ? *verdict : SNAPSHOT_LACKED_HEADER;
        return name + strlen(MISSING_FOLDER);
    }
    if (strncmp(name, UNKNOWN_FILE, strlen(UNKNOWN_FILE)) == 0) {
        *verdict = SNAPSHOT_LACKED_ANSWER;
        return name;
    }
    size_t size = strspn(name, "0123456789");
    buffer_format(out, NEUTRAL_NAME "%.*s-%.*s", (int)digits, unit, (int)size, name);
    return add_line_number(out, name + size, 1);
}

void snapshot_clean_log(const snapshot *self, const recipe *from, size_t unit, const char *source_alias,
                        const char *log, buffer *cleaned, snapshot_verdict *verdict)
{
    size_t added_lines = 1;
    for (span rest = buffer_span(&ITEMS(recipe_unit, from->units)[unit].prelude), line;
         span_split(&rest, '\n', &line);)
        added_lines++;
    for (const char *at = log; *at;) {
        bool starts_word = at == log || isspace((unsigned char)at[-1]);
        if (self->folder.size > 0 && strncmp(at, buffer_text(&self->folder), self->folder.size) == 0) {
            at = add_neutral_path(cleaned, at + self->folder.size, verdict);
        } else if (source_alias && starts_word && strncmp(at, source_alias, strlen(source_alias)) == 0) {
            buffer_format(cleaned, NEUTRAL_NAME "%zu-0", unit);
            at = add_line_number(cleaned, at + strlen(source_alias), added_lines);
        } else {
            buffer_add(cleaned, at++, 1);
        }
    }
}

void snapshot_names(const recipe *from, buffer *names)
{
    buffer number = {0};
    EACH (recipe_unit, unit, from->units)
        EACH (recipe_file, file, unit->files) {
            buffer_truncate(&number, 0);
            buffer_format(&number, "%td-%td", unit - ITEMS(recipe_unit, from->units),
                          file - ITEMS(recipe_file, unit->files));
            fact_add(names, buffer_text(&number),
                     file->name.size > 0 ? buffer_span(&file->name) : span_of("<computed include>"));
        }
    buffer_free(&number);
}

void snapshot_name_log_with(span names, span log, buffer *named)
{
    table places = {0};
    for (span rest = names, number, name; fact_next(&rest, &number, &name);)
        table_set(&places, number, (size_t)(number.data - names.data));
    for (const char *found;
         log.size > 0 && (found = memmem(log.data, log.size, NEUTRAL_NAME, strlen(NEUTRAL_NAME)));) {
        size_t start = (size_t)(found - log.data);
        span number = {found + strlen(NEUTRAL_NAME), 0};
        size_t end = start + strlen(NEUTRAL_NAME);
        for (; end < log.size && (log.data[end] == '-' || (log.data[end] >= '0' && log.data[end] <= '9'));
             end++)
            number.size++;
        span name = {found, end - start};
        size_t place;
        if (table_get(&places, number, &place)) {
            span line = span_from(names, place);
            fact_next(&line, &number, &name);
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
