/* The files of one unit while it is resolved: where a header is searched, and reading each file once. */
#ifndef RECIPE_TREE_H
#define RECIPE_TREE_H

#include "base/list.h"
#include "base/table.h"
#include "recipe/scan.h"

#include <sys/stat.h>

typedef struct {
    recipe_file file; /* its text is still as it was read */
    scan scan;
    size_t depth;
    size_t found_under; /* the 1-based number of its -I folder, or 0 */
    bool searches;      /* it has includes, so its folder matters */
    bool continues;     /* it has #include_next, so `found_under` matters */
    size_t embedded_as; /* its number in the tree's embedded source, plus 1; or 0 */
} node;

typedef struct {
    recipe *owner;
    LIST(node) nodes;
    table seen;   /* a file's identity, to its index */
    span folders; /* each ended by a NUL */
    scan_totals totals;
    size_t bytes;
    bool is_string; /* the source has no folder of its own, and may be anything that a driver takes */
    reason excess;  /* which limit was passed; empty while none is */

    const embedded_source *embedded;   /* NULL unless the source is embedded */
    header_search_note_list *searches; /* as in recipe_extras */
} tree;

typedef enum {
    HEADER_FOUND,
    HEADER_MISSING,
    HEADER_UNKNOWN, /* the driver has to look for itself */
    HEADER_BROKEN   /* including it is an error */
} header_status;

typedef struct {
    header_status status;
    size_t index;       /* of a header that was found */
    span folder;        /* its -I folder, if any */
    bool is_in_workdir; /* it was found in the working directory, and not through -I */
} search_result;

/* Takes over the file and scans it. False when memory ran out. */
bool tree_add(tree *self, recipe_file file, size_t depth);
node *tree_node(const tree *self, size_t index);

/* Searches as the include in file `from` would. Sets *why for a broken header. */
search_result tree_find(tree *self, size_t from, const mark *include, reason *why);

/* Whether the tree holds a file on disk, or the request's header of this number, and at which index. */
bool tree_has_file(const tree *self, const struct stat *status, size_t *index);
bool tree_has_header(const tree *self, size_t number, size_t *index);

/* Appends the path of a header's name in a folder, which may be empty. */
void tree_add_path(buffer *out, span folder, span name);

/* These take the paths of files, and look at the folders that hold them. */
bool tree_stat_folder(span path, struct stat *status);
bool tree_in_one_folder(span a, span b);

void tree_free(tree *self);

#endif
