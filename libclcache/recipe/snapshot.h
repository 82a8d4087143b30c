/* A snapshot is a copy of a recipe's files in a private folder. The driver compiles it, so that it sees the
 * very bytes that were hashed. In a snapshot, files have neutral names, which are the same on every machine;
 * this module also puts the real names back into logs. */
#ifndef RECIPE_SNAPSHOT_H
#define RECIPE_SNAPSHOT_H

#include "base/list.h"
#include "base/scratch.h"
#include "recipe/recipe.h"

typedef struct {
    scratch_folder folder; /* none for a recipe without includes */
    LIST(buffer) sources;  /* the text to hand the driver for each unit */
} snapshot;

/* Writes the headers. Remove the snapshot after a failure too. */
bool snapshot_write(const recipe *from, snapshot *out, reason *why);
void snapshot_remove(snapshot *self);

/* Appends the text to hand the driver for a unit. */
void snapshot_source(const snapshot *self, size_t unit, buffer *source);

typedef enum {
    SNAPSHOT_SUFFICED,
    SNAPSHOT_LACKED_HEADER, /* the build reached an include that our search did not find */
    SNAPSHOT_LACKED_ANSWER  /* it reached one that we could not follow */
} snapshot_verdict;

/* Appends a unit's log without this snapshot's folder, which leaves it the same on every machine. Changes
 * *verdict if the log shows that the snapshot lacked something. `source_alias` is the name of the source in
 * the logs of a driver that ignores #line, or NULL.
 */
void snapshot_clean_log(const snapshot *self, const recipe *from, size_t unit, const char *source_alias,
                        const char *log, buffer *cleaned, snapshot_verdict *verdict);

/* Appends a cleaned log, with the recipe's real names in place of the neutral ones. */
void snapshot_name_log(const recipe *from, span log, buffer *named);

/* The same without the recipe: snapshot_names() gives the real names, and an entry keeps them. */
void snapshot_names(const recipe *from, buffer *names);
void snapshot_name_log_with(span names, span log, buffer *named);

#endif
