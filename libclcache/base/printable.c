#include "base/printable.h"

static const struct {
    unsigned first;
    unsigned last;
} unsafe[] = {
    {0x00, 0x08},     {0x0B, 0x1F},     /* the C0 controls */
    {0x7F, 0x9F},                       /* DEL and the C1 controls */
    {0x061C, 0x061C}, {0x200E, 0x200F}, /* the marks of direction */
    {0x2028, 0x202E},                   /* the separators of lines, and the embeddings and overrides */
    {0x2066, 0x2069},                   /* the isolates */
};

static bool is_continuation(char byte)
{
    return (byte & 0xC0) == 0x80;
}

static size_t announced_size(char first)
{
    return (first & 0xE0) == 0xC0 ? 2 : (first & 0xF0) == 0xE0 ? 3 : (first & 0xF8) == 0xF0 ? 4 : 1;
}

/* Decodes the first UTF-8 character and returns its size. A byte that starts no character is taken as a
 * character of its own, as an 8-bit terminal would take it. An overlong encoding is decoded, since a lenient
 * terminal would decode it too. */
static size_t decode(span text, unsigned *code)
{
    size_t size = announced_size(text.data[0]);
    unsigned value = (unsigned char)text.data[0] & (0x7FU >> size);
    size_t taken = 1;
    for (; taken < size && taken < text.size && is_continuation(text.data[taken]); taken++)
        value = value << 6 | (text.data[taken] & 0x3F);
    bool is_sequence = size > 1 && taken == size;
    *code = is_sequence ? value : (unsigned char)text.data[0];
    return is_sequence ? size : 1;
}

static bool is_unsafe(unsigned code)
{
    for (size_t i = 0; i < LENGTH(unsafe) && code >= unsafe[i].first; i++)
        if (code <= unsafe[i].last)
            return true;
    return false;
}

void printable_add(buffer *out, span text)
{
    size_t copied = 0;
    for (size_t at = 0; at < text.size;) {
        if (text.data[at] >= ' ' && text.data[at] <= '~') {
            at++;
            continue;
        }
        unsigned code;
        size_t size = decode(span_from(text, at), &code);
        if (is_unsafe(code)) {
            buffer_add(out, text.data + copied, at - copied);
            buffer_format(out, "\\u%04x", code);
            copied = at + size;
        }
        at += size;
    }
    buffer_add_span(out, span_from(text, copied));
}

size_t printable_partial_bytes(span text)
{
    for (size_t count = 1; count < 4 && count <= text.size; count++)
        if (!is_continuation(text.data[text.size - count]))
            return announced_size(text.data[text.size - count]) > count ? count : 0;
    return 0;
}
