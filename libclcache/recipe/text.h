/* Source text as people save it. */
#ifndef RECIPE_TEXT_H
#define RECIPE_TEXT_H

#include "base/buffer.h"

bool text_is_spirv(span bytes);

/* What keeps these bytes from being source text, to follow a name; NULL for text. */
const char *text_problem(span bytes);

/* Drops a UTF-8 byte order mark, makes every line end a newline and ends the last line. False if
 * a backslash is followed by LF and then CR, which Clang splices as one line end and we take for two. */
bool text_normalize(buffer *text);

/* Appends a C string literal. */
void text_add_literal(buffer *out, span text);

#endif
