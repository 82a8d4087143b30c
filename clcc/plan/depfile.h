/* A rule for Make and Ninja that names every file a build read. */
#ifndef CLCC_PLAN_DEPFILE_H
#define CLCC_PLAN_DEPFILE_H

#include "base/table.h"
#include "recipe/recipe.h"

typedef struct {
    table seen;
    buffer paths; /* each ended by a NUL */
} depfile;

void depfile_add(depfile *self, const char *path);
void depfile_add_recipe(depfile *self, const recipe *from);

/* Whether the file is among those read, by any of its names. */
bool depfile_names(const depfile *self, const char *path);
bool depfile_write(const depfile *self, const char *path, const char *target, reason *why);
void depfile_free(depfile *self);

/* Whether a file that starts like this is laid out as depfile_write() does it, which a Makefile is not. */
bool depfile_starts(span head);

#endif
