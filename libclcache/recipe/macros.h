/* Expands the operand of a computed #include, where the answer is certain.
 *
 * Definitions are collected from every branch of every file, and a name that has two is of no use. That
 * leaves one question, whether each name is defined at the include, and the driver's own preprocessor answers
 * it: an expansion comes with a condition for an #if. */
#ifndef RECIPE_MACROS_H
#define RECIPE_MACROS_H

#include "base/list.h"
#include "base/table.h"

typedef enum {
    MACRO_GIVEN,   /* by -D */
    MACRO_DEFINED, /* by #define */
    MACRO_DEFAULT  /* by #define, right under #ifndef of the same name */
} macro_origin;

typedef struct {
    table index;
    LIST(struct macro) macros;
} macro_set;

typedef struct {
    char style; /* '"' or '<' */
    buffer header;
    buffer condition;  /* holds at the include when `header` is right */
    buffer predefined; /* " || defined(NAME)" for each name that only the source may have defined */
} expansion;

/* `directive` is what follows "#define" or "#undef", in text that outlives the set. Add those of -D before
 * all others.
 */
void macros_define(macro_set *self, span directive, macro_origin origin);
void macros_undefine(macro_set *self, span directive);
void macros_free(macro_set *self);

bool macros_expand(const macro_set *self, span operand, expansion *out);
void expansion_free(expansion *self);

#endif
