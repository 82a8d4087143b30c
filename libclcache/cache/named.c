#include "cache/named.h"

#include "cache/merge.h"

#define KEY_PREFIX "clcache name 1"
#define NAMED_TAG "NAM1"

digest named_key(span name, span variant, const device_info *device)
{
    const struct {
        char prefix[sizeof KEY_PREFIX];
        digest parts[3];
    } whole = {KEY_PREFIX, {digest_of(name), digest_of(variant), device->digest}};
    return digest_of((span){(const char *)&whole, sizeof whole});
}

bool program_read(span value, named_program *out)
{
    *out = (named_program){span_of(""), span_of(""), .source = {{0}}};
    reader in = {value, false};
    if (!span_is(take_bytes(&in, 4), NAMED_TAG))
        return entry_read(value, &out->entry);
    out->name = take_span(&in);
    out->variant = take_span(&in);
    out->source = take_digest(&in);
    return !in.overrun && entry_read(in.rest, &out->entry);
}

void program_write(const named_program *self, buffer *value)
{
    if (self->name.size > 0) {
        buffer_add_text(value, NAMED_TAG);
        put_span(value, self->name);
        put_span(value, self->variant);
        put_digest(value, self->source);
    }
    buffer alone = {0};
    entry_write(&self->entry, &alone);
    buffer_add_span(value, buffer_span(&alone));
    value->failed |= alone.failed;
    buffer_free(&alone);
}

bool program_merge(span present, span offered, buffer *merged)
{
    named_program ours;
    named_program theirs;
    if (present.size > 0 && !program_read(offered, &theirs))
        return false;
    if (!program_read(present, &ours) || !digest_equal(theirs.source, ours.source))
        return buffer_add(merged, offered.data, offered.size) != NULL;
    held_entry united = {.entry = ours.entry};
    bool changed = entry_merge(&united, &theirs.entry);
    ours.entry = united.entry;
    if (changed)
        program_write(&ours, merged);
    buffer_free(&united.value);
    return changed;
}
