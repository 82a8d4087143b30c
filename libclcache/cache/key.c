#include "cache/key.h"

/* A change to what a key means takes a new prefix. */
#define KEY_PREFIX "clcache program 1"

digest entry_key(const recipe *from, const target *device)
{
    const struct {
        char prefix[sizeof KEY_PREFIX];
        digest recipe;
        digest device;
    } parts = {KEY_PREFIX, from->digest, device->digest};
    return digest_of((span){(const char *)&parts, sizeof parts});
}

static const char *why_search_differs(const recipe *from, const target *device)
{
    const vendor *owner = device->vendor;
    if (from->used_workdir && !owner->searches_workdir_first)
        return "a header is in the working directory, and this driver may search elsewhere first";
    if (from->used_quotes && owner->misreads_quoted_folders &&
        span_contains(buffer_span(&device->identity), owner->misreads_quoted_folders))
        return "this driver skips an -I folder in quotes";
    return NULL;
}

const char *entry_why_no_key(const recipe *from, const target *device, build_rules rules)
{
    if (from->certainty != RECIPE_KEYED)
        return from->doubt.text;
    if (device->doubt.text[0])
        return device->doubt.text;
    return rules == RULES_OF_DRIVER ? why_search_differs(from, device) : NULL;
}
