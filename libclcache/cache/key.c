#include "cache/key.h"

/* A change to what a key means takes a new prefix. */
#define KEY_PREFIX "clcache program 1"

digest entry_key(const recipe *from, const device_info *device)
{
    const struct {
        char prefix[sizeof KEY_PREFIX];
        digest recipe;
        digest device;
    } parts = {KEY_PREFIX, from->digest, device->digest};
    return digest_of((span){(const char *)&parts, sizeof parts});
}

/* Whether an #include is computed from a -D option whose quotes this driver removes. */
static bool computes_with_lost_quotes(const recipe *from, const vendor *owner)
{
    EACH (unit, from->units)
        for (span rest = buffer_span(&unit->options), word; options_next(&rest, &word);) {
            bool loses = span_contains(word, "\\\"") ? owner->strips_escaped_quotes : owner->strips_quotes;
            if (loses && span_contains(word, "\"") && recipe_computes_with(from, word))
                return true;
        }
    return false;
}

/* Returns why the driver's own search could find other headers than ours did, or NULL. */
static const char *why_search_differs(const recipe *from, const device_info *device)
{
    const vendor *owner = device->vendor;
    unsigned unsearched = from->places & owner->unsearched;
    if (from->dispute.text[0])
        return from->dispute.text;
    if (unsearched & PLACE_MEMORY_IN_BRACKETS)
        return "this driver does not look for <name> among the headers in memory";
    if (unsearched)
        return "a header is only in the working directory, where this driver may not look";
    if (from->used_quotes && owner->skips_quoted_folders &&
        span_contains(buffer_span(&device->identity), owner->skips_quoted_folders))
        return "this driver skips an -I folder in quotes";
    if (computes_with_lost_quotes(from, owner))
        return "this driver removes the quotes of a -D that an #include is computed from";
    return NULL;
}

const char *entry_why_no_snapshot(const recipe *from, const device_info *device)
{
    if (from->certainty == RECIPE_OPAQUE)
        return from->doubt.text;
    if (from->spelling >
        (device->vendor->splits_definitions_at_any_space ? SPELLING_ODD_DEFINITIONS : SPELLING_PLAIN))
        return "drivers differ on where one of these options ends; separate them with spaces";
    if (recipe_computes_with(from, buffer_span(&device->added_options)))
        return "a variable of the driver defines a macro that an #include is computed from";
    return NULL;
}

const char *entry_why_no_key(const recipe *from, const device_info *device, build_rules rules)
{
    const char *why = entry_why_no_snapshot(from, device);
    if (!why && rules == RULES_OF_DRIVER)
        why = why_search_differs(from, device);
    if (!why && from->certainty != RECIPE_KEYED)
        why = from->doubt.text;
    return why || !device->doubt.text[0] ? why : device->doubt.text;
}
