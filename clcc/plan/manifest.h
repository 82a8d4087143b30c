/* Reads and checks one clcc.json. settings.h applies manifests to files. */
#ifndef CLCC_PLAN_MANIFEST_H
#define CLCC_PLAN_MANIFEST_H

#include "plan/manifest_rules.h"

/* *out is NULL when `folder`, which is empty or ends with a slash, has no manifest. After a mistake, reports
 * its place and returns EXIT_USAGE. */
int manifest_load(const char *folder, manifest **out);
void manifest_free(manifest *self);

#endif
