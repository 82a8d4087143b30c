#include "driver/identity.h"

#include "base/property.h"

#include <string.h>

#define CHECKED "checked: "
#define SCRUBBED "digest "

void identity_add_variable(buffer *properties, const char *kind, span variable)
{
    buffer label = {0};
    span name = span_of("");
    span_split(&variable, '=', &name);
    buffer_format(&label, "%s %.*s", kind, SPAN_ARGS(name));
    property_add(properties, buffer_text(&label), variable);
    properties->failed |= label.failed;
    buffer_free(&label);
}

void identity_add_checked(buffer *stored, span properties)
{
    for (span line; span_split(&properties, '\n', &line);) {
        buffer_add_text(stored, CHECKED);
        buffer_add_span(stored, line);
        buffer_add_text(stored, "\n");
    }
}

static bool is_private(span label, span value)
{
    span kind = span_of("");
    span_split(&label, ' ', &kind);
    bool is_scrubbed =
        span_starts_with(value, SCRUBBED) && value.size == strlen(SCRUBBED) + 2 * sizeof(digest);
    return (span_is(kind, "variable") || span_is(kind, "setting")) && !is_scrubbed &&
           !vendor_names_baseline(label, value);
}

void identity_scrub(span properties, buffer *scrubbed)
{
    for (span label, value; property_next(&properties, &label, &value);) {
        buffer_add_span(scrubbed, label);
        buffer_add_text(scrubbed, "\t");
        if (is_private(label, value))
            buffer_format(scrubbed, SCRUBBED "%s", digest_to_hex(digest_of(value)).text);
        else
            buffer_add_span(scrubbed, value);
        buffer_add_text(scrubbed, "\n");
    }
}

span identity_keyed_part(span stored)
{
    const char *found =
        stored.size > 0 ? memmem(stored.data, stored.size, "\n" CHECKED, sizeof CHECKED) : NULL;
    return found ? (span){stored.data, (size_t)(found + 1 - stored.data)} : stored;
}

span identity_checked_part(span stored)
{
    return span_from(stored, identity_keyed_part(stored).size);
}

bool identity_is_of(span stored, const device_info *device)
{
    span keyed = identity_keyed_part(stored);
    buffer former = {0};
    identity_scrub(buffer_span(&device->former_identity), &former);
    bool is_former = former.size > 0 && (span_equal(keyed, buffer_span(&former)) ||
                                         span_equal(keyed, buffer_span(&device->former_identity)));
    buffer_free(&former);
    return is_former || span_equal(keyed, identity_keyed_part(buffer_span(&device->stored))) ||
           span_equal(keyed, buffer_span(&device->identity));
}

bool identity_passes_checks(span stored, const device_info *device, reason *why)
{
    span own = identity_checked_part(buffer_span(&device->stored));
    for (span rest = identity_checked_part(stored), label, value; property_next(&rest, &label, &value);)
        for (span others = own, own_label, own_value; property_next(&others, &own_label, &own_value);)
            if (span_equal(label, own_label) && !span_equal(value, own_value))
                return because(why, "the entry was made with another %.*s",
                               SPAN_ARGS(span_from(label, strlen(CHECKED))));
    return true;
}
