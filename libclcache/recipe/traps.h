/* A trap is a directive that makes a snapshot fail to build if the scanner was wrong about it. The program
 * then gets an uncached build. Traps are added as the snapshot is written, and are in no key. */
#ifndef RECIPE_TRAPS_H
#define RECIPE_TRAPS_H

#include "recipe/recipe.h"

/* What a trapped directive starts with, after its '#'. */
#define TRAP_WORD "clcache_left_to_the_driver"
#define TRAP_DIRECTIVE "error " TRAP_WORD " "

/* Appends a file's text. Each line that could be an include, but does not name a file in `folder`, is turned
 * into an error: the scanner took it for part of a comment, and if it was right, the change does nothing.
 * False for such a line that may be inside a literal, where a change would do harm. */
bool traps_add_text(const char *text, const char *folder, buffer *out);

/* Appends lines to go before a unit's source. They fail if the driver has a header that __has_include was
 * told is missing, or if ## makes a name whose value does not come from the text. */
void traps_add_preamble(const recipe *from, const recipe_unit *unit, buffer *out);

bool traps_were_sprung(const char *log);

#endif
