#include "cli/build_log.h"

#include <ctype.h>
#include <string.h>

static const struct {
    const char *spelling;
    const char *severity;
} severities[] = {
    {"error: ", "error"},     {"fatal error: ", "error"}, {"Error: ", "error"}, {"warning: ", "warning"},
    {"Warning: ", "warning"}, {"note: ", "note"},         {"remark: ", "note"},
};

/* Lines that add nothing to the build's status. A line is one of them if it begins with `start` and contains
 * `part`. */
static const struct {
    const char *start;
    const char *part;
} noise[] = {
    {"In file included from ", ""},
    {"Device ", " failed to "},
    {"Compilation started", ""},
    {"Compilation done", ""},
    {"Compilation failed", ""},
    {"Linking started", ""},
    {"Linking done", ""},
    {"Device build started", ""},
    {"Device build done", ""},
    {"Options used by backend compiler", ""},
    {"Kernel ", " vectorized"},
    {"Done.", ""},
    {"(): Warning: Function ", "overriding noinline"},
    {"Error(s) while linking", ""},
    {"remark: <unknown>", ""},
    {"Error executing LLVM compilation action.", ""},
};

static const char *take_severity(span *text)
{
    for (size_t i = 0; i < LENGTH(severities); i++)
        if (span_starts_with(*text, severities[i].spelling)) {
            *text = span_from(*text, strlen(severities[i].spelling));
            return severities[i].severity;
        }
    return NULL;
}

/* Takes ":123". */
static bool take_number(span *text, size_t *value)
{
    size_t size = 1;
    *value = 0;
    if (!span_starts_with(*text, ":"))
        return false;
    for (; size < text->size && size < 10 && isdigit((unsigned char)text->data[size]); size++)
        *value = *value * 10 + (size_t)(text->data[size] - '0');
    *text = span_from(*text, size);
    return size > 1;
}

/* Takes "FILE:LINE:COLUMN: ". PoCL puts " <Spelling=...>" after the column of a macro's use. */
static bool take_location(span *text, diagnostic *out)
{
    for (size_t at = 1; at < text->size; at++) {
        span rest = span_from(*text, at);
        size_t line;
        size_t column;
        if (!take_number(&rest, &line) || !take_number(&rest, &column))
            continue;
        const char *end =
            span_starts_with(rest, " <Spelling=") ? memmem(rest.data, rest.size, ">: ", 3) : NULL;
        if (end)
            rest = span_from(rest, (size_t)(end - rest.data) + 1);
        if (!span_starts_with(rest, ": "))
            return false;
        out->file = (span){text->data, at};
        out->line = line;
        out->column = column;
        *text = span_from(rest, 2);
        return true;
    }
    return false;
}

static bool consists_of(span text, const char *characters)
{
    for (size_t i = 0; i < text.size; i++)
        if (!strchr(characters, text.data[i]))
            return false;
    return true;
}

/* Clang follows a message with the source line, a caret line and perhaps an indented suggestion. */
static void skip_quotation(span *log)
{
    span rest = *log;
    span line;
    for (int i = 0; i < 2 && span_split(&rest, '\n', &line); i++) {
        if (!span_contains(line, "^") || !consists_of(line, " \t~^|"))
            continue;
        *log = rest;
        while (span_split(&rest, '\n', &line) && span_starts_with(line, " "))
            *log = rest;
        return;
    }
}

/* Linkers and option parsers give no severity, so their errors are recognized by their wording. */
static const char *guess_severity(span line)
{
    static const char *const errors[] = {"Cannot find symbol",   "Unresolved external", "Symbols not found",
                                         "Invalid build option", "ptxas fatal",         "ptxas error"};
    for (size_t i = 0; i < LENGTH(errors); i++)
        if (span_contains(line, errors[i]))
            return "error";
    return "info";
}

static bool is_noise(span line)
{
    for (size_t i = 0; i < LENGTH(noise); i++)
        if (span_starts_with(line, noise[i].start) && span_contains(line, noise[i].part))
            return true;
    return consists_of(line, " \t\r");
}

bool diagnostic_next(span *log, diagnostic *out)
{
    for (span line; span_split(log, '\n', &line);) {
        if (is_noise(line))
            continue;
        *out = (diagnostic){.file = span_of(""), .message = line};
        /* PoCL prints the severity before the location, and Clang prints it after. */
        const char *before = take_severity(&out->message);
        bool has_location = take_location(&out->message, out);
        out->severity = before ? before : has_location ? take_severity(&out->message) : NULL;
        if (out->severity && !before)
            skip_quotation(log);
        if (!out->severity)
            *out = (diagnostic){span_of(""), .severity = guess_severity(line), .message = line};
        return true;
    }
    return false;
}
