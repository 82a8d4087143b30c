/* The files of one unit while it is resolved: where a header is searched, and reading each file once. */
#ifndef RECIPE_TREE_H
#define RECIPE_TREE_H

#include "base/table.h"
#include "recipe/scan.h"

typedef struct {
    recipe_file file; /* its text is still as it was read */
    scan scan;
    size_t depth;
    size_t found_under; /* the 1-based number of its -I folder, or 0 */
    bool searches;      /* it has includes, so its folder matters */
    bool continues;     /* it has #include_next, so `found_under` matters */
} node;

typedef struct {
    recipe *owner;
    buffer nodes; /* of node */
    table seen;   /* a file's identity, to its index */
    span folders; /* each ended by a NUL */
    scan_totals totals;
    size_t bytes;
    bool is_string; /* the source has no folder of its own, and may be anything that a driver takes */
    reason excess;  /* the limit that was passed */
} tree;

typedef enum {
    HEADER_FOUND,
    HEADER_MISSING,
    HEADER_UNKNOWN, /* the driver has to look for itself */
    HEADER_BROKEN   /* including it is an error */
} header_status;

/* Takes over the file and scans it. False when memory ran out. */
bool tree_add(tree *self, recipe_file file, size_t depth);

/* Searches as the include in file `from` would. Sets *index for a header found and *why for a broken one. */
header_status tree_find(tree *self, size_t from, const mark *include, size_t *index, reason *why);
void tree_free(tree *self);

#endif
