/* clcache_load_named() loads a named program from one bundle, or says what the bundle has in its place. */
#include "base/property.h"
#include "cache/build.h"
#include "cache/load.h"
#include "cache/named.h"
#include "cache/portable.h"

#include <strings.h>

typedef struct {
    store *bundle;
    span name;
    span variant;
    const char *expected;
} request;

/* What a bundle has in place of a program that it lacks. */
typedef struct {
    const request *asked;
    const device_info *device;
    buffer devices;  /* the devices for which it has this name and variant */
    buffer programs; /* its other names and variants */
    table listed;
} alternatives;

static void add_title(buffer *out, span name, span variant)
{
    buffer_format(out, variant.size > 0 ? "\"%.*s\" [%.*s]" : "\"%.*s\"%.*s", SPAN_ARGS(name),
                  SPAN_ARGS(variant));
}

static bool has_property(span properties, span label, span value)
{
    for (span each_label, each_value; property_next(&properties, &each_label, &each_value);)
        if (span_equal(each_label, label) && span_equal(each_value, value))
            return true;
    return false;
}

/* Appends the first of these properties that the others lack. */
static bool add_difference(buffer *out, const char *word, span properties, span others)
{
    enum { SHOWN = 120 };
    for (span label, value; property_next(&properties, &label, &value);)
        if (!has_property(others, label, value)) {
            buffer_format(out, " %s %.*s \"%.*s\"", word, SPAN_ARGS(label),
                          value.size < SHOWN ? (int)value.size : SHOWN, value.data);
            return true;
        }
    return false;
}

static bool add_alternative(void *user, const store_item *item)
{
    alternatives *self = user;
    named_program found;
    if (!program_read(item->value, &found) || found.name.size == 0)
        return true;
    bool same = span_equal(found.name, self->asked->name) && span_equal(found.variant, self->asked->variant);
    span here = identity_keyed_part(buffer_span(&self->device->stored));
    buffer there = {0};
    identity_scrub(identity_keyed_part(found.entry.identity), &there);
    buffer text = {0};
    if (same)
        buffer_add_span(&text, found.entry.device);
    else
        add_title(&text, found.name, found.variant);
    if (same && !add_difference(&text, "with", buffer_span(&there), here))
        add_difference(&text, "without", here, buffer_span(&there));
    buffer_free(&there);
    buffer *list = same ? &self->devices : &self->programs;
    if (list->size < sizeof(reason) && !table_get(&self->listed, buffer_span(&text), NULL)) {
        buffer_format(list, "%s%s", list->size > 0 ? "; " : "", buffer_text(&text));
        table_set(&self->listed, buffer_span(&text), 0);
    }
    buffer_free(&text);
    return true;
}

static int explain_absence(const request *asked, lookup *each)
{
    alternatives found = {asked, &each->device_info, .listed = {0}};
    buffer title = {0};
    add_title(&title, asked->name, asked->variant);
    int error = CLCACHE_NOT_CACHED;
    if (!store_each(asked->bundle, add_alternative, &found, &each->why))
        error = CLCACHE_UNREADABLE;
    else if (found.devices.size > 0)
        reason_set(&each->why, "%s has no %s for %s with this driver; it has one for: %s",
                   store_path(asked->bundle), buffer_text(&title), buffer_text(&each->device_info.name),
                   buffer_text(&found.devices));
    else
        reason_set(&each->why, "%s has no %s; it has: %s", store_path(asked->bundle), buffer_text(&title),
                   found.programs.size > 0 ? buffer_text(&found.programs) : "no named program");
    buffer_free(&title);
    buffer_free(&found.devices);
    buffer_free(&found.programs);
    table_free(&found.listed);
    return error;
}

static bool read_named(const request *asked, lookup *each, const device_info *keyed, named_program *found)
{
    each->key = named_key(asked->name, asked->variant, keyed);
    buffer_truncate(&each->held.value, 0);
    bool is_there = store_get(asked->bundle, each->key, &each->held.value, &each->why) &&
                    program_read(buffer_span(&each->held.value), found);
    if (is_there)
        each->held.entry = found->entry;
    return is_there;
}

/* Reads the device's own program, or else that of the best target that serves the device. If a target's
 * program is there and does not serve, `unfit` says why. */
static bool read_best(const request *asked, lookup *each, named_program *found, reason *unfit)
{
    if (read_named(asked, each, &each->device_info, found) &&
        !cache_was_refused(found->entry.binary, &each->refused))
        return true;
    const buffer *former = &each->device_info.former_identity;
    if (former->size > 0 &&
        read_named(asked, each, &(device_info){.digest = digest_of(buffer_span(former))}, found) &&
        !cache_was_refused(found->entry.binary, &each->refused))
        return true;
    for (portable_walk walk = {.device = &each->device_info}; portable_next(&walk);)
        if (read_named(asked, each, &walk.keyed_as, found) &&
            portable_admit(&each->held, &each->device_info, ENTRY_COMPLETE, &each->refused, unfit))
            return true;
    each->key = named_key(asked->name, asked->variant, &each->device_info);
    return false;
}

static int find(const request *asked, lookup *each)
{
    each->key = named_key(asked->name, asked->variant, &each->device_info);
    reason_set(&each->why, "%s", "");
    each->outcome = CLCACHE_MISS;
    if (each->device_info.doubt.text[0])
        return fail(&each->why, CLCACHE_NOT_CACHED, "no stored program is known to fit: %s",
                    each->device_info.doubt.text);
    named_program found;
    reason unfit = {""};
    if (!read_best(asked, each, &found, &unfit))
        return each->why.text[0] ? CLCACHE_UNREADABLE
               : unfit.text[0]   ? fail(&each->why, CLCACHE_NOT_CACHED, "%s", unfit.text)
                                 : explain_absence(asked, each);
    digest_hex source = digest_to_hex(found.source);
    if (asked->expected && strcasecmp(asked->expected, source.text) != 0)
        return fail(&each->why, CLCACHE_NOT_CACHED, "%s has \"%.*s\" with the digest %s, not %s",
                    store_path(asked->bundle), SPAN_ARGS(asked->name), source.text, asked->expected);
    each->outcome = CLCACHE_HIT;
    each->held.origin = store_path(asked->bundle);
    cache_describe_hit(&each->held, &each->why);
    return 0;
}

static int load(build *work, reason *why)
{
    LIST(entry) entries = {0};
    EACH (each, work->lookups)
        APPEND(entries, each->held.entry);
    int error = entries.failed || !entries.items
                    ? CL_OUT_OF_HOST_MEMORY
                    : entries_load(build_devices(work), entries.items, &work->program, why);
    LIST_FREE(entries);
    return error;
}

/* Notes each target's program that the driver refuses, so that the next search passes over it. Returns
 * whether there was one. */
static bool note_refusals(build *work)
{
    bool noted = false;
    EACH (each, work->lookups) {
        cl_program alone = NULL;
        digest binary = digest_of(each->held.entry.binary);
        reason why;
        if (isa_of_identity(each->held.entry.identity) &&
            entries_load(device_alone(work->context, &each->device_info), &each->held.entry, &alone, &why))
            noted |= APPEND(each->refused, binary) != NULL;
        else if (alone)
            clReleaseProgram(alone);
    }
    return noted;
}

static int find_all(const request *asked, build *work, reason *why)
{
    int error = 0;
    EACH (each, work->lookups) {
        int missing = find(asked, each);
        if (missing && !error)
            error = fail(why, missing, "%s", each->why.text);
    }
    return error;
}

static int find_and_load(const request *asked, build *work, reason *why)
{
    int error = find_all(asked, work, why);
    while (!error && (error = load(work, why))) {
        reason_set(why, "cannot load \"%.*s\" of %s: %s", SPAN_ARGS(asked->name), store_path(asked->bundle),
                   why->text);
        if (note_refusals(work))
            error = find_all(asked, work, NULL);
    }
    return error;
}

int clcache_load_named(const char *bundle, cl_context context, cl_uint num_devices,
                       const cl_device_id *devices, const char *name, const char *variant,
                       const char *expected_digest, cl_program *program, clcache_report **report)
{
    reason why = {""};
    build work = {0};
    request asked = {NULL, span_of(name), span_of(variant), expected_digest};
    int error = 0;
    if (!bundle || !*bundle || asked.name.size == 0 || !program)
        error = fail(&why, CLCACHE_INVALID_ARGUMENT,
                     "the bundle, the name or the pointer for the program is missing");
    if (!error && !(asked.bundle = store_open_bundle(bundle)))
        error = fail(&why, CL_OUT_OF_HOST_MEMORY, "out of memory while opening %s", bundle);
    if (!error)
        error = build_begin(&work, context, num_devices, devices, &why);
    if (!error)
        error = find_and_load(&asked, &work, &why);
    if (program)
        *program = work.program;
    if (report)
        *report = report_create(&work, why.text);
    build_end(&work);
    store_close(asked.bundle);
    return error;
}
