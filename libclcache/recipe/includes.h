/* Follows a source's includes, and rewrites each to name a file of the snapshot. */
#ifndef RECIPE_INCLUDES_H
#define RECIPE_INCLUDES_H

#include "recipe/tree.h"

/* Files that no snapshot has. A build that reaches one is left to the driver's own search. */
#define MISSING_FOLDER "missing/"
#define UNKNOWN_FILE "unknown"

/* Adds the headers to a tree that holds only its source, then moves all its files into the unit. `given` is
 * the options' macros, as lines of #define and #undef. */
void includes_follow(tree *files, span given, recipe_unit *unit);

#endif
