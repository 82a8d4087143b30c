/* A pattern with wildcards is indexed by a clue: a piece of literal text that every matching path must
 * contain. A path is then tried only against the patterns whose clues it contains. */
#include "plan/patterns.h"

#include "cli/command.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#define WILDCARDS "*?[\\"
#define NO_PATTERN ((size_t)-1)

typedef struct pattern {
    buffer text;
    size_t next_by_text; /* the number of another pattern with the same text */
    size_t next_by_clue;
} pattern;

void path_add_tidy(buffer *out, const char *path)
{
    size_t start = out->size;
    buffer_add(out, "/", path[0] == '/');
    for (span rest = span_of(path), name; span_split(&rest, '/', &name);) {
        if (name.size == 0 || span_is(name, "."))
            continue;
        buffer_add(out, "/", out->size > start + (path[0] == '/'));
        buffer_add_span(out, name);
    }
}

static size_t first_under(const table *lists, span key)
{
    size_t number = NO_PATTERN;
    return table_get(lists, key, &number) ? number : NO_PATTERN;
}

void patterns_add(pattern_set *self, const char *text)
{
    size_t number = self->patterns.count;
    pattern *added = must(PUSH(self->patterns));
    path_add_tidy(&added->text, text);
    added->next_by_text = first_under(&self->by_text, buffer_span(&added->text));
    table_set(&self->by_text, buffer_span(&added->text), number);
}

/* Takes the next piece of literal text off the front of a pattern. Slashes at its ends are left out, since
 * one that is next to ** may match nothing. */
static bool next_piece(const char **rest, span *piece)
{
    const char *start = *rest + (**rest == '/');
    *piece = (span){start, strcspn(start, WILDCARDS)};
    const char *end = start + piece->size;
    const char *last_bracket = *end == '[' ? strrchr(end, ']') : NULL;
    bool found = **rest != '\0';
    *rest = last_bracket ? last_bracket + 1 : end + (*end != '\0');
    piece->size -= piece->size > 0 && end[-1] == '/';
    return found;
}

/* Chooses the piece that the fewest patterns share, and of those the longest. The clue is empty for a pattern
 * like "*". */
static span choose_clue(const char *text, const table *uses)
{
    span best = span_of("");
    size_t fewest = SIZE_MAX;
    for (span piece; next_piece(&text, &piece);) {
        size_t count = SIZE_MAX;
        table_get(uses, piece, &count);
        if (piece.size > 0 && (count < fewest || (count == fewest && piece.size > best.size))) {
            best = piece;
            fewest = count;
        }
    }
    return best;
}

static void index_by_clue(pattern_set *self, pattern *each, span clue)
{
    each->next_by_clue = first_under(&self->by_clue, clue);
    table_set(&self->by_clue, clue, (size_t)(each - self->patterns.items));
    EACH (size, self->clue_sizes)
        if (*size == clue.size)
            return;
    must(APPEND(self->clue_sizes, clue.size));
}

void patterns_index(pattern_set *self)
{
    table uses = {0};
    EACH (each, self->patterns) {
        const char *rest = buffer_text(&each->text);
        for (span piece; next_piece(&rest, &piece);) {
            size_t count = 0;
            table_get(&uses, piece, &count);
            table_set(&uses, piece, count + 1);
        }
    }
    EACH (each, self->patterns)
        if (strpbrk(buffer_text(&each->text), WILDCARDS))
            index_by_clue(self, each, choose_clue(buffer_text(&each->text), &uses));
    must(uses.failed || self->by_text.failed || self->by_clue.failed ? NULL : self);
    table_free(&uses);
}

static bool name_matches(span wanted, span name)
{
    char *wanted_text = must(strndup(wanted.data, wanted.size));
    char *name_text = must(strndup(name.data, name.size));
    bool matches = span_equal(wanted, name) || fnmatch(wanted_text, name_text, 0) == 0;
    free(wanted_text);
    free(name_text);
    return matches;
}

/* Matches name by name. After a mismatch it backtracks, and lets the last ** stand for one more folder. */
static bool path_matches(span wanted, span path)
{
    span after_stars = {NULL, 0};
    span left_by_stars = span_of("");
    for (;;) {
        span part;
        span name;
        bool has_part = span_split(&wanted, '/', &part);
        if (has_part && span_is(part, "**")) {
            after_stars = wanted;
            left_by_stars = path;
            continue;
        }
        bool has_name = span_split(&path, '/', &name);
        if (!has_part && !has_name)
            return true;
        if (has_part && has_name && name_matches(part, name))
            continue;
        if (!after_stars.data || !span_split(&left_by_stars, '/', &name))
            return false;
        wanted = after_stars;
        path = left_by_stars;
    }
}

static void try_clue(const pattern_set *self, span clue, span path, size_list *numbers)
{
    const pattern *all = self->patterns.items;
    for (size_t i = first_under(&self->by_clue, clue); i != NO_PATTERN; i = all[i].next_by_clue)
        if (path_matches(buffer_span(&all[i].text), path))
            must(APPEND(*numbers, i));
}

void patterns_match(const pattern_set *self, span path, size_list *numbers)
{
    const pattern *all = self->patterns.items;
    for (size_t i = first_under(&self->by_text, path); i != NO_PATTERN; i = all[i].next_by_text)
        must(APPEND(*numbers, i));
    EACH (size, self->clue_sizes)
        for (size_t at = 0; at + *size <= path.size && (at == 0 || *size > 0); at++)
            try_clue(self, (span){path.data + at, *size}, path, numbers);
}

void patterns_free(pattern_set *self)
{
    EACH (each, self->patterns)
        buffer_free(&each->text);
    LIST_FREE(self->patterns);
    LIST_FREE(self->clue_sizes);
    table_free(&self->by_text);
    table_free(&self->by_clue);
}
