#include "recipe/snapshot.h"

#include "base/file.h"
#include "base/property.h"
#include "base/table.h"
#include "recipe/includes.h"
#include "recipe/text.h"
#include "recipe/traps.h"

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
        buffer_format(out, "%s/%zu", buffer_text(&self->folder.path), unit);
        text = span_from(text, (size_t)(slot - text.data) + 1);
    }
    buffer_add_span(out, text);
}

static bool add_file(const snapshot *self, const recipe *from, size_t unit, size_t index, buffer *out,
                     reason *why)
{
    const recipe_unit *owner = from->units.items + unit;
    const recipe_file *file = owner->files.items + index;
    buffer_add_text(out, "#line 1 ");
    if (owner->uses_names && file->name.size > 0)
        text_add_literal(out, buffer_span(&file->name));
    else
        buffer_format(out, "\"" NEUTRAL_NAME "%zu-%zu\"", unit, index);
    buffer_add_text(out, "\n");
    buffer text = {0};
    add_with_folder(self, unit, buffer_span(&file->text), &text);
    bool is_certain = traps_add_text(buffer_text(&text), buffer_text(&self->folder.path), out);
    out->failed |= text.failed;
    buffer_free(&text);
    return is_certain || because(why, "%s has what may be an #include after the end of a comment",
                                 buffer_text(&file->name));
}

static bool write_file(const snapshot *self, const recipe *from, size_t unit, size_t index, reason *why)
{
    buffer path = {0};
    buffer text = {0};
    buffer_format(&path, "%s/%zu/%zu", buffer_text(&self->folder.path), unit, index);
    bool added = add_file(self, from, unit, index, &text, why);
    int error = !added                       ? 0
                : path.failed || text.failed ? ENOMEM
                                             : file_create(buffer_text(&path), buffer_span(&text), 0600);
    buffer_free(&path);
    buffer_free(&text);
    return error ? because(why, "cannot write headers to %s: %s", buffer_text(&self->folder.path),
                           strerror(error))
                 : added;
}

static bool has_includes(const recipe_unit *unit)
{
    const buffer *text = &unit->files.items[0].text;
    return strlen(buffer_text(text)) < text->size;
}

/* Such a source is included and not handed over, since #pragma once does nothing in Clang's main file. */
static bool includes_its_source(const recipe_unit *unit)
{
    static const char path[] = "\0/0\"";
    EACH (file, unit->files)
        if (file->text.size > 0 && memmem(file->text.data, file->text.size, path, sizeof path - 1))
            return true;
    return false;
}

static void add_preamble(const snapshot *self, const recipe *from, size_t unit, buffer *out)
{
    const recipe_unit *owner = from->units.items + unit;
    traps_add_preamble(from, owner, out);
    add_with_folder(self, unit, buffer_span(&owner->prelude), out);
}

static bool make_unit_folder(snapshot *self, size_t unit, reason *why)
{
    /* An #include cannot spell these characters. */
    if (self->folder.path.size == 0 &&
        !scratch_make(&self->folder, (scratch_needs){.forbidden = "\"\\?*\r\n"}, why))
        return false;
    buffer path = {0};
    buffer_format(&path, "%s/%zu", buffer_text(&self->folder.path), unit);
    int error = path.failed ? ENOMEM : folder_make(buffer_text(&path));
    buffer_free(&path);
    return !error ||
           because(why, "cannot write headers to %s: %s", buffer_text(&self->folder.path), strerror(error));
}

static bool write_unit(snapshot *self, const recipe *from, size_t unit, buffer *source, reason *why)
{
    const recipe_unit *owner = from->units.items + unit;
    bool is_included = includes_its_source(owner);
    if (has_includes(owner) && !make_unit_folder(self, unit, why))
        return false;
    for (size_t i = is_included ? 0 : 1; has_includes(owner) && i < owner->files.count; i++)
        if (!write_file(self, from, unit, i, why))
            return false;
    add_preamble(self, from, unit, source);
    if (is_included)
        buffer_format(source, "#include \"%s/%zu/0\"\n", buffer_text(&self->folder.path), unit);
    return is_included || add_file(self, from, unit, 0, source, why);
}

bool snapshot_write(const recipe *from, snapshot *out, reason *why)
{
    *out = (snapshot){0};
    for (size_t unit = 0; unit < from->units.count; unit++) {
        buffer *source = PUSH(out->sources);
        if (!source)
            return because(why, "out of memory");
        if (!from->units.items[unit].is_spirv && !write_unit(out, from, unit, source, why))
            return false;
    }
    return true;
}

void snapshot_source(const snapshot *self, size_t unit, buffer *source)
{
    const buffer *text = self->sources.items + unit;
    buffer_add_span(source, buffer_span(text));
    source->failed |= text->failed;
}

void snapshot_remove(snapshot *self)
{
    scratch_remove(&self->folder);
    EACH (source, self->sources)
        buffer_free(source);
    LIST_FREE(self->sources);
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
    buffer preamble = {0};
    if (source_alias && strstr(log, source_alias) && !from->units.items[unit].is_spirv)
        add_preamble(self, from, unit, &preamble);
    for (span rest = buffer_span(&preamble), line; span_split(&rest, '\n', &line);)
        added_lines++;
    buffer_free(&preamble);
    if (traps_were_sprung(log))
        *verdict = SNAPSHOT_LACKED_ANSWER;
    const buffer *folder = &self->folder.path;
    for (const char *at = log; *at;) {
        bool starts_word = at == log || isspace((unsigned char)at[-1]);
        if (folder->size > 0 && strncmp(at, buffer_text(folder), folder->size) == 0) {
            at = add_neutral_path(cleaned, at + folder->size, verdict);
        } else if (strncmp(at, TRAP_DIRECTIVE, strlen(TRAP_DIRECTIVE)) == 0) {
            at += strlen(TRAP_DIRECTIVE);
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
    EACH (unit, from->units)
        EACH (file, unit->files) {
            buffer_truncate(&number, 0);
            buffer_format(&number, "%td-%td", unit - from->units.items, file - unit->files.items);
            property_add(names, buffer_text(&number),
                         file->name.size > 0 ? buffer_span(&file->name) : span_of("<computed include>"));
        }
    buffer_free(&number);
}

void snapshot_name_log_with(span names, span log, buffer *named)
{
    table places = {0};
    for (span rest = names, number, name; property_next(&rest, &number, &name);)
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
            property_next(&line, &number, &name);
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
