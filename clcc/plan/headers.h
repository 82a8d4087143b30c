/* Tells which .cl files of a folder are headers: those that another file includes, and that have no kernel of
 * their own. A file whose text lacks the `kernel` keyword is a candidate, until the includes of the other
 * files decide. */
#ifndef CLCC_PLAN_HEADERS_H
#define CLCC_PLAN_HEADERS_H

#include "base/table.h"
#include "recipe/recipe.h"

/* All zeros is empty. */
typedef struct {
    table candidates; /* maps a file's identity to what is known about it */
    size_t undecided; /* the candidates that no file seen so far includes */
} header_search;

/* Makes the file a candidate if its text has no `kernel` keyword, and tells whether it did. */
bool headers_consider(header_search *self, const char *path);

/* Notes which candidates a program includes. Call it for the candidates' own programs too, since a macro may
 * expand to the keyword there. */
void headers_learn(header_search *self, const recipe *from);

/* Whether the file turned out to be a header. */
bool headers_has(const header_search *self, const char *path);
void headers_free(header_search *self);

#endif
