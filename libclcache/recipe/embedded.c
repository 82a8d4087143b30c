#include "recipe/embedded.h"

typedef struct {
    uint64_t from;
    digest directive;
} search_key;

#define SEARCH_KEY(from, directive) \
    ((span){(const char *)&(search_key){(from), digest_of(directive)}, sizeof(search_key)})

bool embedded_add_search(embedded_source *self, header_search_note note, span directive)
{
    if (embedded_find(self, note.from, directive))
        return true;
    note.directive = (buffer){0};
    header_search_note *added = buffer_add(&self->searches, &note, sizeof note);
    if (!added)
        return false;
    buffer_add_span(&added->directive, directive);
    table_set(&self->index, SEARCH_KEY(note.from, directive), COUNT(header_search_note, self->searches) - 1);
    return !added->directive.failed && !self->index.failed;
}

const header_search_note *embedded_find(const embedded_source *self, size_t from, span directive)
{
    size_t position = 0;
    return table_get(&self->index, SEARCH_KEY(from, directive), &position)
               ? ITEMS(header_search_note, self->searches) + position
               : NULL;
}

void header_search_notes_free(buffer *notes)
{
    EACH (header_search_note, note, *notes)
        buffer_free(&note->directive);
    buffer_free(notes);
}

void embedded_source_free(embedded_source *self)
{
    EACH (embedded_file, file, self->files) {
        buffer_free(&file->name);
        buffer_free(&file->text);
    }
    buffer_free(&self->files);
    header_search_notes_free(&self->searches);
    table_free(&self->index);
}
