#include "cache/portable.h"

#include "driver/predefined.h"

bool portable_next(portable_walk *self)
{
    const isa_family *family = isa_family_of(self->device);
    if (!family)
        return false;
    for (self->set = self->set ? self->set + 1 : family->sets; self->set->name; self->set++)
        if (isa_runs_on(self->set, self->device)) {
            self->keyed_as.digest = isa_digest(self->set, self->device);
            return true;
        }
    return false;
}

bool portable_admit(held_entry *found, const device_info *device, entry_kind least,
                    const digest_list *refused, reason *why)
{
    entry fitted = found->entry;
    const isa *set = isa_of_identity(fitted.identity);
    reason words;
    if (!set || !isa_runs_on(set, device) || !identity_passes_checks(fitted.identity, device, why) ||
        !predefined_agree(identity_checked_part(fitted.identity), device, why))
        return false;
    if (entry_judge(&fitted, &words) < least)
        return because(why, "the entry for %s is %s", set->name, words.text);

    fitted.fallback = span_of("");
    found->entry = fitted;
    buffer binary = {0};
    bool fits = true;
    if (set->family->fit_binary) {
        fits = set->family->fit_binary(device, fitted.binary, entry_is_object(&fitted), &binary);
        fitted.binary = buffer_span(&binary);
        fits = (fits && entry_update(found, fitted)) ||
               because(why, "the entry for %s cannot be converted to a binary that this driver loads",
                       set->name);
    }
    buffer_free(&binary);
    return fits && !cache_was_refused(found->entry.binary, refused);
}

bool portable_serves(held_entry *found, const device_info *device)
{
    const isa *set = isa_of_identity(found->entry.identity);
    device_info keyed_as = {0};
    bool has_key =
        set && !isa_device_info(set, device, &keyed_as) && identity_is_of(found->entry.identity, &keyed_as);
    device_info_free(&keyed_as);
    return has_key && portable_admit(found, device, ENTRY_NEARLY_COMPLETE, NULL, NULL);
}

bool portable_lookup(const clcache *cache, const recipe *from, const device_info *device,
                     const digest_list *refused, digest *key, held_entry *out, reason *why)
{
    bool is_strict = cache->mode == CLCACHE_MODE_STRICT;
    /* Specializations are compiled for this very device, so they need the device's own entry. */
    if (cache->specializes && !is_strict && device->driver->compile_kernel)
        return false;
    /* Outside strict mode a skipped kernel must be compiled at its launch, which needs the device's own
     * entry. */
    entry_kind least = is_strict ? ENTRY_NEARLY_COMPLETE : ENTRY_COMPLETE;
    for (portable_walk walk = {.device = device}; portable_next(&walk);) {
        digest wanted = entry_key(from, &walk.keyed_as);
        held_entry found = {0};
        if (cache_lookup(cache, wanted, device, &(digest_list){0}, &found, why) &&
            portable_admit(&found, device, least, refused, why)) {
            buffer_free(&out->value);
            *out = found;
            *key = wanted;
            return true;
        }
        buffer_free(&found.value);
    }
    return false;
}
