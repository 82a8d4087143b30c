/* The key of a program's entry is a digest of its recipe and of the device's identity. This module makes
 * keys, and says when no certain key can be made, so that the build must bypass the cache. */
#ifndef CACHE_KEY_H
#define CACHE_KEY_H

#include "driver/identity.h"
#include "recipe/recipe.h"

/* Whose rules decide which file an #include names. */
typedef enum {
    RULES_OF_CLCACHE, /* the library and the tool promise the same ones on every driver */
    RULES_OF_DRIVER   /* the layer promises what the driver would have done without it */
} build_rules;

digest entry_key(const recipe *from, const device_info *device);

/* Returns why this recipe has no key on this device, or NULL when it has one. */
const char *entry_why_no_key(const recipe *from, const device_info *device, build_rules rules);

/* A build normally compiles the snapshot, a private copy of the bytes that were hashed. Returns why that
 * could give a wrong program on this device, or NULL when it cannot. With such a reason the driver must get
 * the original source and options, and the recipe has no key. */
const char *entry_why_no_snapshot(const recipe *from, const device_info *device);

#endif
