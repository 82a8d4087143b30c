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

void text_normalize(buffer *text)
{
    size_t mark = span_starts_with(buffer_span(text), "\xEF\xBB\xBF") ? 3 : 0;
    if (text->data && (mark || memchr(text->data, '\r', text->size))) {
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
}

static void add_escaped(buffer *out, span text, const char *special)
{
    size_t plain = 0;
    for (size_t i = 0; i < text.size; i++) {
        unsigned char c = (unsigned char)text.data[i];
        if (c >= ' ' && !(*special && (c > '~' || strchr(special, c))))
            continue;
        buffer_add(out, text.data + plain, i - plain);
        buffer_format(out, "\\%03o", c);
        plain = i + 1;
    }
    buffer_add_span(out, span_from(text, plain));
}

void text_add_literal(buffer *out, span text)
{
    buffer_add_text(out, "\"");
    add_escaped(out, text, "\"\\?");
    buffer_add_text(out, "\"");
}

void text_add_fact(buffer *lines, const char *label, span value)
{
    add_escaped(lines, span_of(label), "");
    buffer_add_text(lines, "\t");
    add_escaped(lines, value, "");
    buffer_add_text(lines, "\n");
}

bool text_next_fact(span *rest, span *label, span *value)
{
    *label = span_of("");
    if (!span_split(rest, '\n', value))
        return false;
    span_split(value, '\t', label);
    return true;
}
