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
    header_search_note *added = APPEND(self->searches, note);
    if (!added)
        return false;
    buffer_add_span(&added->directive, directive);
    table_set(&self->index, SEARCH_KEY(note.from, directive), self->searches.count - 1);
    return !added->directive.failed && !self->index.failed;
}

const header_search_note *embedded_find(const embedded_source *self, size_t from, span directive)
{
    size_t position = 0;
    return table_get(&self->index, SEARCH_KEY(from, directive), &position) ? self->searches.items + position
                                                                           : NULL;
}

void header_search_notes_free(header_search_note_list *notes)
{
    EACH (note, *notes)
        buffer_free(&note->directive);
    LIST_FREE(*notes);
}

void embedded_source_free(embedded_source *self)
{
    EACH (file, self->files) {
        buffer_free(&file->name);
        buffer_free(&file->text);
    }
    LIST_FREE(self->files);
    header_search_notes_free(&self->searches);
    table_free(&self->index);
}
