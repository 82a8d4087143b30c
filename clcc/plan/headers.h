/* Tells which .cl files of a folder are headers: those that another file includes, and that have no kernel of
 * their own. */
#ifndef CLCC_PLAN_HEADERS_H
#define CLCC_PLAN_HEADERS_H

#include "base/table.h"
#include "recipe/recipe.h"

/* All zeros is empty. */
typedef struct {
    table candidates; /* each one's identity, to what is known of it */
    size_t undecided; /* those that nothing seen so far includes */
} header_search;

/* Makes the file a candidate if its text has no `kernel` keyword, and tells whether it did. */
bool headers_consider(header_search *self, const char *path);

/* Learns what a program includes. Give it the candidates' own programs too, which show whether a macro hides
 * the keyword. */
void headers_learn(header_search *self, const recipe *from);

bool headers_has(const header_search *self, const char *path);
void headers_free(header_search *self);

#endif
