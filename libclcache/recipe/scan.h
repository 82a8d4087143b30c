/* Finds what a file takes from outside itself. Conditions are not evaluated: every branch counts. */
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

typedef struct {
    mark_kind kind;
    char style;      /* of an include: '"', '<', or 0 when macros compute it */
    bool is_default; /* a definition right under #ifndef of its own name */
    span operand;    /* a header's name, or the rest of the directive; in the spliced text */
    size_t start; /* what to replace in the original text: a directive's name and operand, or the operand */
    size_t end;   /* of __has_include */
} mark;

typedef LIST(mark) mark_list;

/* A name whose value does not come from the text. A keyed one stands for the file's name. */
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
    uint32_t heads[16]; /* for each special name, the lengths of its prefixes that occur as names */
    uint32_t tails[16]; /* and where its suffixes that occur start: ## could join two that meet */
} scan_totals;

/* Scans normalized text. What rules out a key goes into the recipe's certainty. */
void scan_text(span text, const char *name, recipe *owner, scan_totals *totals, scan *out);
void scan_free(scan *self);

/* Call after the last file. */
void scan_conclude(recipe *owner, scan_totals *totals);

#endif
