/* A source that a program carries in itself, with its headers. It has no folders: for each include it holds
 * the answer that the search gave where it was embedded. */
#ifndef RECIPE_EMBEDDED_H
#define RECIPE_EMBEDDED_H

#include "base/list.h"
#include "base/table.h"

typedef struct {
    buffer name; /* for logs and __FILE__ */
    buffer text;
} embedded_file;

/* One search that found a header. The files are those of a recipe's unit, or of an embedded source. */
typedef struct {
    size_t unit;
    size_t from;
    size_t found;
    size_t found_under; /* the 1-based number of its -I folder, or 0 */
    buffer directive;   /* its kind, its style of quotes and the name between them */
} header_search_note;

typedef LIST(header_search_note) header_search_note_list;

typedef struct {
    LIST(embedded_file) files; /* the first is the source. Empty when nothing is embedded. */
    header_search_note_list searches;
    table index; /* of those */
} embedded_source;

/* Adds a copy, unless the same search is there. False when memory ran out. */
bool embedded_add_search(embedded_source *self, header_search_note note, span directive);

/* NULL when that search found nothing. */
const header_search_note *embedded_find(const embedded_source *self, size_t from, span directive);

void embedded_source_free(embedded_source *self);
void header_search_notes_free(header_search_note_list *notes);

#endif
