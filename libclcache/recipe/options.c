#include "recipe/options.h"

#include "recipe/lexer.h"

#include <string.h>

static bool is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

bool options_next(span *rest, span *word)
{
    while (rest->size > 0 && is_space(rest->data[0]))
        *rest = span_from(*rest, 1);
    size_t size = 0;
    for (bool quoted = false; size < rest->size && (quoted || !is_space(rest->data[size])); size++) {
        if (rest->data[size] == '\\' && size + 1 < rest->size && rest->data[size + 1] == '"')
            size++;
        else if (rest->data[size] == '"')
            quoted = !quoted;
    }
    *word = (span){rest->data, size};
    *rest = span_from(*rest, size);
    return size > 0;
}

static bool starts_with_any(span word, const char *const *prefixes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (span_starts_with(word, prefixes[i]))
            return true;
    return false;
}

/* Whether an option is known to name no file. An allow list, since one that did would make hits stale. */
static bool is_self_contained(span word)
{
    static const char *const prefixes[] = {"-cl-",
                                           "-W",
                                           "-g",
                                           "-O",
                                           "-ze-",
                                           "-nv-",
                                           "-qcom-",
                                           "-fno-",
                                           "-fbin-",
                                           "-m",
                                           "-create-library",
                                           "-enable-link-options",
                                           "-ffast-math",
                                           "-ffinite-math-only",
                                           "-ffp-contract=",
                                           "-fdenormal-fp-math",
                                           "-funroll-loops",
                                           "-funsafe-math-optimizations"};
    /* These name a file or a folder, or change how text is split into tokens. */
    static const char *const exceptions[] = {"-mllvm",         "-module",       "-main-file",
                                             "-gcc-",          "-ObjC",         "-nv-program-source-dir",
                                             "-fno-trigraphs", "-fno-digraphs", "-fno-dollars"};
    /* A comma hands a list of options to another tool, as in -Wp,-include,FILE. */
    if (span_contains(word, "/") || (span_contains(word, ",") && !span_starts_with(word, "-cl-ext=")))
        return false;
    return span_is(word, "-w") || (starts_with_any(word, prefixes, LENGTH(prefixes)) &&
                                   !starts_with_any(word, exceptions, LENGTH(exceptions)));
}

/* Whether `word` is the value of the option before it, which is known to take a name or a number. */
static bool is_value_of(span option, span word)
{
    static const char *const takers[] = {"-cl-nv-arch", "-cl-nv-maxrregcount", "-cl-nv-opt-level"};
    bool is_taken = false;
    for (size_t i = 0; i < LENGTH(takers); i++)
        is_taken |= span_is(option, takers[i]);
    for (size_t i = 0; is_taken && i < word.size; i++)
        is_taken = is_name_char(word.data[i]);
    return is_taken;
}

static bool is_definition_or_folder(span word)
{
    return span_starts_with(word, "-D") || span_starts_with(word, "-I");
}

static size_t count_of(span text, char wanted)
{
    size_t count = 0;
    for (size_t i = 0; i < text.size; i++)
        count += text.data[i] == wanted;
    return count;
}

static options_spelling spelling_of_word(span word, bool is_last)
{
    /* Drivers differ on \" and on a backslash before a space, so some would join this word to the next. */
    if (!is_last && (count_of(word, '"') % 2 == 1 || word.data[word.size - 1] == '\\'))
        return SPELLING_ODD;
    /* A driver that ignores quotes would find an option in here that reads a file. */
    return span_contains(word, " -I") || span_contains(word, " -i") ? SPELLING_ODD_DEFINITIONS
                                                                    : SPELLING_PLAIN;
}

/* Clang ends a definition at a line break, with a warning, so one at the very end does no harm. */
static bool is_final_line_break(span last, span gap, span text)
{
    return !span_starts_with(last, "-I") && span_contains(last, "=") &&
           count_of(gap, '\n') + count_of(gap, '\r') == gap.size && !span_contains(text, "-Werror");
}

/* Every driver ends an option at a space. What they make of other white space differs. */
static options_spelling spelling_of(span text)
{
    options_spelling worst = SPELLING_PLAIN;
    bool last_defines = false; /* the word before is a -D or an -I, or the value of one */
    for (span rest = text, last = span_of(""), word; rest.size > 0; last = word) {
        span gap = rest;
        bool more = options_next(&rest, &word);
        gap.size -= word.size + rest.size;
        size_t spaces = count_of(gap, ' ');
        options_spelling found = more ? spelling_of_word(word, rest.size == 0) : SPELLING_PLAIN;
        bool is_whole_definition = is_definition_or_folder(word) && word.size > 2;
        if (spaces < gap.size && (spaces > 0 || !last_defines || (more && !is_whole_definition)))
            found = SPELLING_ODD;
        else if (spaces < gap.size && found == SPELLING_PLAIN &&
                 (more || !is_final_line_break(last, gap, text)))
            found = SPELLING_ODD_DEFINITIONS;
        worst = found > worst ? found : worst;
        last_defines = is_definition_or_folder(word) || span_is(last, "-D") || span_is(last, "-I");
    }
    return worst;
}

void options_add_folder(build_options *self, span folder)
{
    buffer_add_span(&self->folders, folder);
    buffer_add(&self->folders, "", 1);
}

static void add_quoted_folder(build_options *self, span folder)
{
    self->has_quoted_folder |= span_contains(folder, "\"");
    for (span piece; span_split(&folder, '"', &piece);)
        buffer_add_span(&self->folders, piece);
    buffer_add(&self->folders, "", 1);
}

void options_add(build_options *self, span text)
{
    options_spelling spelling = spelling_of(text);
    self->spelling = spelling > self->spelling ? spelling : self->spelling;
    for (span word, last = span_of(""); options_next(&text, &word); last = word) {
        bool is_folder = span_starts_with(word, "-I");
        bool takes_value = is_folder || span_starts_with(word, "-D") || span_starts_with(word, "-U");
        span value = span_from(word, 2);
        bool known = takes_value ? value.size > 0 || options_next(&text, &value)
                                 : is_self_contained(word) || is_value_of(last, word);
        /* To Clang, -I- changes the rules of the search, and -I=DIR is below a root that the driver chose. */
        if ((!known || (is_folder && (span_is(value, "-") || span_starts_with(value, "=")))) &&
            self->unknown.size == 0)
            self->unknown = word;
        if (is_folder) {
            /* Some drivers take the next option for the folder of -I"". */
            self->spelling = span_is(value, "\"\"") ? SPELLING_ODD : self->spelling;
            add_quoted_folder(self, value);
            continue;
        }
        buffer_add_text(&self->kept, self->kept.size > 0 ? " " : "");
        buffer_add_span(&self->kept, takes_value ? (span){word.data, 2} : word);
        buffer_add_span(&self->kept, takes_value ? value : span_of(""));
        self->has_debug_info |= span_starts_with(word, "-g") || span_starts_with(word, "-nv-line-info") ||
                                span_starts_with(word, "-nv-debug");
        self->is_cplusplus |= span_starts_with(word, "-cl-std=") && span_contains(word, "++");
    }
}

void options_free(build_options *self)
{
    buffer_free(&self->kept);
    buffer_free(&self->folders);
}

bool options_can_hold(span text)
{
    for (size_t i = 0; i < text.size; i++)
        if (is_space(text.data[i]) || strchr("\"'\\", text.data[i]))
            return false;
    return text.size > 0;
}
