#include "recipe/options.h"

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

/* Whether an option is known to name no file. An allow list, since one that did would make hits stale. */
static bool is_self_contained(span word)
{
    static const char *const prefixes[] = {"-cl-",
                                           "-w",
                                           "-W",
                                           "-g",
                                           "-O",
                                           "-ze-",
                                           "-fno-",
                                           "-fbin-",
                                           "-m",
                                           "-create-library",
                                           "-enable-link-options"};
    if (span_contains(word, ",") || span_contains(word, "/") || span_is(word, "-mllvm"))
        return false;
    for (size_t i = 0; i < LENGTH(prefixes); i++)
        if (span_starts_with(word, prefixes[i]))
            return true;
    return false;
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
    for (span word; options_next(&text, &word);) {
        bool is_folder = span_starts_with(word, "-I");
        bool takes_value = is_folder || span_starts_with(word, "-D") || span_starts_with(word, "-U");
        span value = span_from(word, 2);
        bool known = takes_value ? value.size > 0 || options_next(&text, &value) : is_self_contained(word);
        if ((!known || (is_folder && span_is(value, "-"))) && self->unknown.size == 0)
            self->unknown = word;
        if (is_folder) {
            add_quoted_folder(self, value);
            continue;
        }
        buffer_add_text(&self->kept, self->kept.size > 0 ? " " : "");
        buffer_add_span(&self->kept, takes_value ? (span){word.data, 2} : word);
        buffer_add_span(&self->kept, takes_value ? value : span_of(""));
        self->has_debug_info |= span_starts_with(word, "-g");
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
