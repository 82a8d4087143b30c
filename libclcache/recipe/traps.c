/* This file shares no code with the scanner on purpose: it knows nothing of comments, literals or directives
 * but the least that every include must look like. */
#include "recipe/traps.h"

#include "recipe/includes.h"

#include <ctype.h>
#include <string.h>
#include <unistd.h>

static const char *skip_splices(const char *at)
{
    for (;;) {
        size_t size = *at == '\\' ? 1 : at[0] == '?' && at[1] == '?' && at[2] == '/' ? 3 : 0;
        const char *end = size ? at + size + strspn(at + size, " \t\f\v") : "";
        if (*end != '\n')
            return at;
        at = end + 1;
    }
}

/* Past these characters, with any splices among them; NULL when they are not here. */
static const char *skip_word(const char *at, const char *word)
{
    for (; *word; word++, at++)
        if (*(at = skip_splices(at)) != *word)
            return NULL;
    return at;
}

/* Any character outside ASCII, however it is spelled, may be a space to some version of Clang. */
static const char *skip_spaces(const char *at)
{
    for (;;) {
        at = skip_splices(at);
        size_t digits = *at != '\\' ? 0 : at[1] == 'u' ? 4 : at[1] == 'U' ? 8 : 0;
        if (digits > 0 && strnlen(at, digits + 2) == digits + 2)
            at += digits + 2;
        else if (*at && (strchr(" \t\f\v", *at) || (*at & 0x80)))
            at++;
        else
            return at;
    }
}

static const char *skip_hash(const char *at)
{
    static const char *const spellings[] = {"#", "%:", "?\?="};
    const char *end = NULL;
    for (size_t i = 0; !end && i < LENGTH(spellings); i++)
        end = skip_word(at, spellings[i]);
    return end;
}

static const char *skip_comments(const char *at)
{
    for (const char *inside; (inside = skip_word(at = skip_spaces(at), "/*"));) {
        while (*inside && !(at = skip_word(inside, "*/")))
            inside++;
        if (!*inside)
            return inside;
    }
    return at;
}

static bool reads_another_file(const char *name, const char *folder)
{
    static const char *const directives[] = {"include_next", "include", "import", "embed",
                                             "__include_macros"};
    for (size_t i = 0; i < LENGTH(directives); i++) {
        const char *end = skip_word(name, directives[i]);
        if (end && !isalnum((unsigned char)*skip_splices(end)) && *skip_splices(end) != '_')
            return !*folder || strncmp(end, " \"", 2) != 0 || strncmp(end + 2, folder, strlen(folder)) != 0;
    }
    return false;
}

bool traps_add_text(const char *text, const char *folder, buffer *out)
{
    const char *copied = text;
    const char *name = text;  /* of the last directive; every '#' in the comments before it shares it */
    bool is_code_line = true; /* no literal and no directive has begun on this line */
    bool may_start = true;    /* a directive may start here: after a line break, or after a comment */
    for (const char *at = text; *(at = may_start ? skip_spaces(at) : skip_splices(at));) {
        const char *after = may_start ? skip_hash(at) : NULL;
        if (after) {
            name = name >= after ? name : skip_comments(after);
            bool is_unseen = reads_another_file(name, folder);
            if (is_unseen && !is_code_line)
                return false;
            buffer_add(out, copied, (size_t)(after - copied));
            buffer_add_text(out, is_unseen ? TRAP_DIRECTIVE : "");
            copied = at = after;
            may_start = is_code_line = false;
        } else if (*at == '*' && (after = skip_word(at, "*/"))) {
            at = after;
            may_start = true;
        } else {
            may_start = *at == '\n';
            is_code_line = may_start || (is_code_line && *at != '"' && *at != '\'');
            at++;
        }
    }
    buffer_add_text(out, copied);
    return true;
}

static bool ends_with(span text, const char *end)
{
    return text.size >= strlen(end) && span_is(span_from(text, text.size - strlen(end)), end);
}

/* A test that found nothing was rewritten to name a file in the missing folder, as an include is. */
static void add_header_tests(span text, buffer *out)
{
    span before = span_of("");
    span_split(&text, '\0', &before);
    for (span piece; span_split(&text, '\0', &piece); before = piece) {
        if (!span_starts_with(piece, "/" MISSING_FOLDER) || ends_with(before, "include \"") ||
            ends_with(before, "import \""))
            continue;
        span rest = span_from(piece, strlen("/" MISSING_FOLDER));
        span name = span_of("");
        span_split(&rest, '"', &name);
        buffer path = {0};
        buffer_add_span(&path, name);
        /* Some drivers would find this one, but a file's includes are not searched for in the working
         * directory. */
        if (access(buffer_text(&path), F_OK) != 0)
            buffer_format(
                out, "#ifdef __has_include\n#if __has_include(\"%s\")\n#" TRAP_DIRECTIVE "\n#endif\n#endif\n",
                buffer_text(&path));
        out->failed |= path.failed;
        buffer_free(&path);
    }
}

static bool unit_contains(const recipe_unit *unit, const char *part)
{
    bool found =
        span_contains(buffer_span(&unit->options), part) || span_contains(buffer_span(&unit->prelude), part);
    EACH (file, unit->files)
        found = found || span_contains(buffer_span(&file->text), part);
    return found;
}

void traps_add_preamble(const recipe *from, const recipe_unit *unit, buffer *out)
{
    EACH (file, unit->files)
        add_header_tests(buffer_span(&file->text), out);
    if (from->certainty != RECIPE_KEYED || (!unit_contains(unit, "##") && !unit_contains(unit, "%:%:")))
        return;
    /* Clang warns of poisoning its own macros. A keyed source may spell out __has_include and its kin. */
    buffer_add_text(out, "#ifdef __clang__\n#pragma clang diagnostic push\n"
                         "#pragma clang diagnostic ignored \"-Weverything\"\n#pragma GCC poison");
    for (const special_name *each = special_names; each->name; each++)
        if (!(each->certainty == RECIPE_KEYED && unit->uses_names) &&
            !(span_starts_with(span_of(each->name), "__has_") && unit_contains(unit, each->name)))
            buffer_format(out, " %s", each->name);
    buffer_add_text(out, "\n#pragma clang diagnostic pop\n#endif\n");
}

bool traps_were_sprung(const char *log)
{
    return strstr(log, TRAP_WORD) || strstr(log, "poisoned identifier");
}
