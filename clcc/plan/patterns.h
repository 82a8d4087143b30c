/* A set of shell patterns for relative paths, which finds those that match a path without trying them all.
 * `*`, `?` and `[...]` stay within one name, and `**` stands for any number of folders. */
#ifndef CLCC_PLAN_PATTERNS_H
#define CLCC_PLAN_PATTERNS_H

#include "base/list.h"
#include "base/table.h"

/* All zeros is empty. */
typedef struct {
    LIST(struct pattern) patterns;
    table by_text;        /* maps a pattern's text to the number of the last such pattern */
    table by_clue;        /* the same by clue, which patterns.c explains */
    size_list clue_sizes; /* the distinct lengths of the clues */
} pattern_set;

/* Patterns are numbered from 0 as they are added. Call patterns_index() after the last. */
void patterns_add(pattern_set *self, const char *pattern);
void patterns_index(pattern_set *self);

/* Appends the number of each pattern that matches, in any order and perhaps twice. A pattern also matches
 * its own text. */
void patterns_match(const pattern_set *self, span path, size_list *numbers);
void patterns_free(pattern_set *self);

/* Appends a path without its empty and "." parts, as the set compares them. */
void path_add_tidy(buffer *out, const char *path);

#endif
