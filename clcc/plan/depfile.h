/* A depfile: a rule for Make and Ninja that names every file that a build read. */
#ifndef CLCC_PLAN_DEPFILE_H
#define CLCC_PLAN_DEPFILE_H

#include "base/table.h"
#include "recipe/recipe.h"

typedef struct {
    table seen;
    buffer paths; /* each ended by a NUL */
} depfile;

// clang-format off
#define DEPFILE_OPTIONS(path, rule_target)                                                       \
    {"depfile", 0, "FILE", "write a rule for Make or Ninja that names every file that was read", \
     .text = (path)},                                                                            \
    {"depfile-target", 0, "NAME", "what that rule makes (default: the -o file)", .text = (rule_target)}
// clang-format on

void depfile_add(depfile *self, const char *path);
void depfile_add_recipe(depfile *self, const recipe *from);

/* Whether the file at `path` is one of those that were read, under this name or another. */
bool depfile_names(const depfile *self, const char *path);
bool depfile_write(const depfile *self, const char *path, const char *target, reason *why);
void depfile_free(depfile *self);

/* Whether the start of a file has the layout that depfile_write() gives it. This tells a depfile, which may
 * be overwritten, from a Makefile. */
bool depfile_starts(span head);

#endif
