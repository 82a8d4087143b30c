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

/* Finds the first byte that can start a directive, a comment, a literal, an escape, a trigraph or a special
 * name. A piece of a special name that ## could use starts with an underscore, or has two in a row. The last
 * few bytes before `end` count as notable without a test. Reads the byte before `at`. */
static const char *find_notable(const char *at, const char *end)
{
    for (; (size_t)(end - at) >= sizeof(block); at += sizeof(block)) {
        block c = block_at(at);
        block notable = (block)((c == '#') | (c == '%') | (c == '/') | (c == '"') | (c == '\'') |
                                (c == '\\') | (c == '?')) |
                        ((block)(c == '_') & ~letters_and_digits(block_at(at - 1)));
        uint64_t halves[2];
        memcpy(halves, &notable, sizeof halves);
        if (halves[0] | halves[1])
            return at + ((const char *)memchr(halves, 0xFF, sizeof halves) - (const char *)halves);
    }
    return at;
}

typedef struct {
    span original;
    const char *copied; /* all before this is in the output, or was left out */
    spliced_text *out;
} splicer;

/* Copies the text up to `start`, and puts `replacement` in place of all from there to `end`. */
static void replace(splicer *self, const char *start, const char *end, span replacement)
{
    buffer *text = &self->out->text;
    buffer_add(text, self->copied, (size_t)(start - self->copied));
    buffer_add_span(text, replacement);
    self->copied = end;
    seam added = {text->size, (size_t)(end - self->original.data) - text->size};
    APPEND(self->out->seams, added);
}

/* Leaves out the whole lines after this line feed that have no notable byte, and returns where to go on. */
static const char *skip_lines(splicer *self, const char *line_end)
{
    const char *notable = find_notable(line_end + 1, self->original.data + self->original.size);
    const char *last_line_end = memrchr(line_end, '\n', (size_t)(notable - line_end));
    if (last_line_end > line_end)
        replace(self, line_end + 1, last_line_end + 1, span_of(""));
    return notable;
}

/* The character that a trigraph here stands for, or 0. */
static char trigraph_at(const char *at)
{
    static const char from[] = "=/'()!<>-";
    static const char to[] = "#\\^[]|{}~";
    const char *found = at[0] == '?' && at[1] == '?' && at[2] ? strchr(from, at[2]) : NULL;
    return (char)(found ? to[found - from] : 0);
}

/* Translates a backslash or a question mark, and returns where to go on. */
static const char *translate(splicer *self, const char *at)
{
    char replaced = trigraph_at(at);
    const char *after = at + (replaced ? 3 : 1);
    self->out->has_trigraph |= replaced != 0;
    /* Clang also joins lines when spaces follow the backslash. */
    const char *line_end = *at == '\\' || replaced == '\\' ? after + strspn(after, " \t\f\v") : "";
    if (*line_end == '\n') {
        replace(self, at, line_end + 1, span_of(""));
        return line_end + 1;
    }
    if (replaced)
        replace(self, at, after, (span){&replaced, 1});
    return after;
}

void splice_text(span original, spliced_text *out)
{
    splicer self = {original, original.data, out};
    for (const char *at = original.data; *(at += strcspn(at, "\\?\n"));)
        at = *at == '\n' ? skip_lines(&self, at) : translate(&self, at);
    buffer_add_text(&out->text, self.copied);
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
