#include "recipe/splice.h"

#include <stdint.h>
#include <string.h>

/* Sixteen bytes that are tested at once. A comparison gives all ones in each byte for which it holds. */
typedef unsigned char block __attribute__((vector_size(16)));

static block block_at(const char *at)
{
    block bytes;
    memcpy(&bytes, at, sizeof bytes);
    return bytes;
}

static block letters_and_digits(block c)
{
    return (block)(((c | 0x20) - 'a' < 26) | (c - '0' < 10));
}

/* Finds the first byte that can belong to what the scanner looks for: a directive, a comment, a literal, an
 * escape, or a name that starts or ends with an underscore. The last few bytes before `end` count as such
 * without a test. Reads the byte before `at`. */
static const char *find_notable(const char *at, const char *end)
{
    for (; (size_t)(end - at) > sizeof(block); at += sizeof(block)) {
        block c = block_at(at);
        block inside_name = letters_and_digits(block_at(at - 1)) & letters_and_digits(block_at(at + 1));
        block notable =
            (block)((c == '#') | (c == '%') | (c == '/') | (c == '"') | (c == '\'') | (c == '\\')) |
            ((block)(c == '_') & ~inside_name);
        uint64_t halves[2];
        memcpy(halves, &notable, sizeof halves);
        if (halves[0] | halves[1])
            return at + ((const char *)memchr(halves, 0xFF, sizeof halves) - (const char *)halves);
    }
    return at;
}

/* Notes that what is added next comes from this offset of the original. */
static void add_seam(spliced_text *self, size_t original_offset)
{
    seam added = {self->text.size, original_offset - self->text.size};
    APPEND(self->seams, added);
}

/* Adds a part of the original that needs no splicing, less its whole lines that have no notable byte. */
static void add_notable_lines(spliced_text *self, span original, const char *start, const char *end)
{
    for (const char *at = start, *line_end; (line_end = memchr(at, '\n', (size_t)(end - at)));) {
        at = find_notable(line_end + 1, end);
        const char *last_line_end = memrchr(line_end, '\n', (size_t)(at - line_end));
        if (last_line_end > line_end) {
            buffer_add(&self->text, start, (size_t)(line_end + 1 - start));
            start = last_line_end + 1;
            add_seam(self, (size_t)(start - original.data));
        }
    }
    buffer_add(&self->text, start, (size_t)(end - start));
}

/* The character that a trigraph here stands for, or 0. */
static char trigraph_at(const char *at)
{
    static const char from[] = "=/'()!<>-";
    static const char to[] = "#\\^[]|{}~";
    const char *found = at[0] == '?' && at[1] == '?' && at[2] ? strchr(from, at[2]) : NULL;
    return (char)(found ? to[found - from] : 0);
}

void splice_text(span original, spliced_text *out)
{
    const char *copied = original.data;
    for (const char *at = original.data; *(at += strcspn(at, "\\?"));) {
        char replaced = trigraph_at(at);
        const char *after = at + (replaced ? 3 : 1);
        /* Clang also joins lines when spaces follow the backslash. */
        const char *line_end = *at == '\\' || replaced == '\\' ? after + strspn(after, " \t\f\v") : "";
        out->has_trigraph |= replaced != 0;
        if (replaced || *line_end == '\n') {
            add_notable_lines(out, original, copied, at);
            buffer_add(&out->text, &replaced, *line_end != '\n');
            copied = after = *line_end == '\n' ? line_end + 1 : after;
            add_seam(out, (size_t)(copied - original.data));
        }
        at = after;
    }
    add_notable_lines(out, original, copied, original.data + original.size);
    out->text.failed |= out->seams.failed;
}

size_t spliced_original_offset(spliced_text *self, const char *at)
{
    size_t offset = (size_t)(at - self->text.data);
    const seam *seams = self->seams.items;
    while (self->seams_passed < self->seams.count && seams[self->seams_passed].offset <= offset)
        self->seams_passed++;
    return offset + (self->seams_passed > 0 ? seams[self->seams_passed - 1].shift : 0);
}

void spliced_free(spliced_text *self)
{
    buffer_free(&self->text);
    LIST_FREE(self->seams);
}
