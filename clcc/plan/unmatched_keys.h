#ifndef CLCC_PLAN_UNMATCHED_KEYS_H
#define CLCC_PLAN_UNMATCHED_KEYS_H

#include "plan/manifest_rules.h"

/* The first key of a manifest's "files" that matches nothing below its folder, or NULL. */
const char *find_unmatched_key(const manifest *self);

#endif
