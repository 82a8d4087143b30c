/* Finds a key of a manifest's "files" that matches no file, which is usually a typing mistake. */
#ifndef CLCC_PLAN_UNMATCHED_KEYS_H
#define CLCC_PLAN_UNMATCHED_KEYS_H

#include "plan/manifest_rules.h"

/* Returns the first such key, or NULL. */
const char *find_unmatched_key(const manifest *self);

#endif
