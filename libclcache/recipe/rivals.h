/* Finds the includes for which a driver that searches for itself might not choose the file that we chose.
 *
 * Drivers agree on little: a header in quotes is first looked for beside the file on disk that includes it,
 * and -I folders are searched in their order. Whether headers in memory, the working directory or those
 * folders come first differs. So our choice is certain only when every other candidate, a rival, has the same
 * content. */
#ifndef RECIPE_RIVALS_H
#define RECIPE_RIVALS_H

#include "base/list.h"
#include "recipe/tree.h"

/* An include, or a test for one, and what our search gave. */
typedef struct {
    size_t from;
    mark_kind kind;
    char style;
    span name;
    search_result found;
} resolved_include;

typedef LIST(resolved_include) resolved_include_list;

/* `includes` is in the order of the including files. Sets the recipe's `dispute` and `places`, and lowers its
 * certainty when __has_include found nothing where the driver might. */
void rivals_check(tree *files, const resolved_include_list *includes);

#endif
