#include "driver/isa.h"

#include "base/property.h"
#include "driver/identity.h"
#include "driver/settings.h"
#include "driver/variables.h"

#define MAKER_LABEL "target vendor"
#define SET_LABEL "target"

const isa_family *const isa_families[] = {&nvidia_family, &intel_family, &amd_family, &pocl_family, NULL};

const isa *isa_find(span name)
{
    for (const isa_family *const *family = isa_families; *family; family++)
        for (const isa *set = (*family)->sets; set->name; set++)
            if (span_is(name, set->name))
                return set;
    return NULL;
}

static const vendor *vendor_of(const isa_family *family)
{
    return vendor_find(span_of(family->maker), span_of(""), family->type);
}

const isa_family *isa_family_of(const device_info *device)
{
    for (const isa_family *const *family = isa_families; *family; family++)
        if (vendor_of(*family) == device->vendor)
            return *family;
    return NULL;
}

static span find_property(span properties, const char *wanted)
{
    for (span label, value; property_next(&properties, &label, &value);)
        if (span_is(label, wanted))
            return value;
    return span_of("");
}

span isa_device_property(const device_info *device, const char *label)
{
    return find_property(buffer_span(&device->stored), label);
}

const isa *isa_of_identity(span identity)
{
    return span_starts_with(identity, MAKER_LABEL "\t") ? isa_find(find_property(identity, SET_LABEL)) : NULL;
}

bool isa_runs_on(const isa *set, const device_info *device)
{
    const isa_family *family = set->family;
    bool (*runs)(const device_info *, const isa *) = family->runs ? family->runs : family->is;
    return !device->isa && isa_family_of(device) == family && runs(device, set);
}

/* Derives a target's identity from a device's. The variables and settings are kept, because they change a
 * target's code just as they change a present device's. */
static void add_identity(const isa *set, span of_device, buffer *out)
{
    const isa_family *family = set->family;
    property_add(out, MAKER_LABEL, span_of(family->maker));
    property_add(out, SET_LABEL, span_of(set->name));
    for (span label, value; property_next(&of_device, &label, &value);) {
        bool is_configuration = span_starts_with(label, "variable ") || span_starts_with(label, "setting ");
        if (is_configuration ? !list_contains(family->own_variables, label)
                             : list_contains(family->driver_properties, label))
            buffer_format(out, "%.*s\t%.*s\n", SPAN_ARGS(label), SPAN_ARGS(value));
    }
}

digest isa_digest(const isa *set, const device_info *device)
{
    buffer identity = {0};
    add_identity(set, buffer_span(&device->identity), &identity);
    digest result = digest_of(identity.failed ? span_of("") : buffer_span(&identity));
    buffer_free(&identity);
    return result;
}

int isa_device_info(const isa *set, const device_info *host, device_info *out)
{
    const isa_family *family = set->family;
    device_info bare = {.vendor = vendor_of(family)};
    if (!host) {
        variables_identify(&bare);
        settings_identify(&bare);
        host = &bare;
    }
    *out = (device_info){.id = host->id,
                         .isa = set,
                         .vendor = host->vendor,
                         .driver = family->driver,
                         .library = host->library,
                         .doubt = host->doubt};
    buffer_add_text(&out->name, set->name);
    buffer_add_span(&out->added_options, buffer_span(&host->added_options));
    add_identity(set, buffer_span(&host->identity), &out->identity);
    out->digest = digest_of(buffer_span(&out->identity));
    identity_scrub(buffer_span(&out->identity), &out->stored);
    buffer_add_span(&out->stored, identity_checked_part(buffer_span(&host->stored)));
    bool failed = bare.identity.failed || bare.added_options.failed || out->name.failed ||
                  out->added_options.failed || out->identity.failed || out->stored.failed;
    device_info_free(&bare);
    return failed ? CL_OUT_OF_HOST_MEMORY : 0;
}
