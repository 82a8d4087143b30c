#include "recipe/text.h"

#include <string.h>

bool text_is_spirv(span bytes)
{
    return span_starts_with(bytes, "\x03\x02\x23\x07") || span_starts_with(bytes, "\x07\x23\x02\x03");
}

const char *text_problem(span bytes)
{
    if (span_starts_with(bytes, "\xFF\xFE") || span_starts_with(bytes, "\xFE\xFF"))
        return "is UTF-16 or UTF-32 text; save it as UTF-8";
    if (bytes.size > 0 && memchr(bytes.data, '\0', bytes.size))
        return "holds NUL bytes: it is a binary file, or UTF-16 text that should be saved as UTF-8";
    return NULL;
}

static bool has_reversed_splice(span bytes)
{
    bool after_backslash = false;
    for (size_t i = 0; i + 1 < bytes.size; i++) {
        char c = bytes.data[i];
        if (after_backslash && c == '\n' && bytes.data[i + 1] == '\r')
            return true;
        bool is_trigraph = c == '/' && i >= 2 && bytes.data[i - 1] == '?' && bytes.data[i - 2] == '?';
        after_backslash = c == '\\' || is_trigraph || (after_backslash && (c == ' ' || c == '\t'));
    }
    return false;
}

bool text_normalize(buffer *text)
{
    bool is_certain = true;
    size_t mark = span_starts_with(buffer_span(text), "\xEF\xBB\xBF") ? 3 : 0;
    if (text->data && (mark || memchr(text->data, '\r', text->size))) {
        is_certain = !has_reversed_splice(buffer_span(text));
        size_t size = 0;
        for (size_t i = mark; i < text->size; i++) {
            if (text->data[i] != '\r')
                text->data[size++] = text->data[i];
            else if (text->data[i + 1] != '\n')
                text->data[size++] = '\n';
        }
        buffer_truncate(text, size);
    }
    if (!text->data || text->size == 0 || text->data[text->size - 1] != '\n')
        buffer_add_text(text, "\n");
    return is_certain;
}

void text_add_literal(buffer *out, span text)
{
    buffer_add_text(out, "\"");
    buffer_add_escaped(out, text, "\"\\?");
    buffer_add_text(out, "\"");
}
