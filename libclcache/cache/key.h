/* The key of a program's entry, and when there is none. */
#ifndef CACHE_KEY_H
#define CACHE_KEY_H

#include "driver/identity.h"
#include "recipe/recipe.h"

/* Whose rules say which file an include names. */
typedef enum {
    RULES_OF_CLCACHE, /* the library and the tool promise the same ones on every driver */
    RULES_OF_DRIVER   /* the layer promises what the driver would have done without it */
} build_rules;

digest entry_key(const recipe *from, const target *device);

/* Why this recipe has no key on this device; NULL when it has one. */
const char *entry_why_no_key(const recipe *from, const target *device, build_rules rules);

/* Why only a plain build is right on this device, and not one of the snapshot; NULL when either is. Such a
 * recipe has no key. */
const char *entry_why_plain(const recipe *from, const target *device);

#endif
