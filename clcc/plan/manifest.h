/* Reads and checks a manifest, which is a clcc.json file. settings.h applies manifests to files. */
#ifndef CLCC_PLAN_MANIFEST_H
#define CLCC_PLAN_MANIFEST_H

#include "plan/manifest_rules.h"

/* Loads the manifest of a folder, whose path is empty or ends with a slash. *out is NULL if there is none.
 * For a mistake, prints its line and column and returns EXIT_USAGE. */
int manifest_load(const char *folder, manifest **out);
void manifest_free(manifest *self);

#endif
