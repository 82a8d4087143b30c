/* Finds what a file takes from outside itself: its includes, the macros that may compute them, and names such
 * as
 * __TIME__. Conditions are not evaluated, so every branch counts. splice.c leaves out the lines that have
 * nothing of this, and must learn of any new character that is looked for here. */
#ifndef RECIPE_SCAN_H
#define RECIPE_SCAN_H

#include "base/list.h"
#include "recipe/recipe.h"
#include "recipe/splice.h"

typedef enum {
    MARK_INCLUDE,
    MARK_INCLUDE_NEXT,
    MARK_IMPORT,
    MARK_HAS_INCLUDE,
    MARK_DEFINE,
    MARK_UNDEF
} mark_kind;

/* A directive that the scanner found, or a use of __has_include. */
typedef struct {
    mark_kind kind;
    char style;      /* of an include: '"', '<', or 0 when macros compute it */
    bool is_default; /* a definition right under #ifndef of its own name */
    span operand;    /* a header's name, or the rest of the directive; in the spliced text */
    /* The range of the original text to rewrite: a directive's name and operand, or the operand of
     * __has_include. */
    size_t start;
    size_t end;
} mark;

typedef LIST(mark) mark_list;

/* A name whose value does not come from the text. Those that are RECIPE_KEYED give the file's name, which
 * then goes into the key. */
typedef struct {
    const char *name;
    recipe_certainty certainty;
} special_name;

/* Ends with a NULL name. */
extern const special_name special_names[];

typedef struct {
    spliced_text spliced;
    mark_list marks;
    bool has_once; /* #pragma once */
} scan;

/* What all the files of a unit add up to. */
typedef struct {
    bool is_cplusplus;
    bool uses_names;
    /* For each special name, bit N of `heads` says that its first N characters occur as a name, and bit N of
     * `tails` that the rest does. With both, ## could make the special name. */
    uint32_t heads[16];
    uint32_t tails[16];
} scan_totals;

/* Scans text from text_normalize(). Lowers the recipe's certainty for anything that no key can cover. */
void scan_text(span text, const char *name, recipe *owner, scan_totals *totals, scan *out);
void scan_free(scan *self);

/* Call after the last file, to judge the names that ## could join across files. */
void scan_conclude(recipe *owner, scan_totals *totals);

#endif
