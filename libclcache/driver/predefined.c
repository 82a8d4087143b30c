#include "driver/predefined.h"

#include "base/property.h"
#include "base/table.h"
#include "recipe/lexer.h"

#include <string.h>

#define LABEL "macro "

/* After a name, this stands for every macro that starts with the name. It is used when the source has a ##
 * operator, which may add the rest of a name. */
#define ANY_ENDING '*'

enum { MOST_FEATURES = 64 };

/* What a device reports about itself, as far as that decides its predefined macros. */
typedef struct {
    const device_info *device;
    const isa_family *family;
    buffer names; /* those of its extensions and optional features, separated by spaces */
} device_features;

static device_features features_of(const device_info *device)
{
    device_features self = {device, isa_family_of(device), .names = {0}};
    cl_name_version features[MOST_FEATURES];
    size_t size = 0;
    device_text(device->id, CL_DEVICE_EXTENSIONS, &self.names);
    if (span_starts_with(isa_device_property(device, "device version"), "OpenCL 3") &&
        clGetDeviceInfo(device->id, CL_DEVICE_OPENCL_C_FEATURES, sizeof features, features, &size) ==
            CL_SUCCESS)
        for (size_t i = 0; i < size / sizeof *features; i++)
            buffer_format(&self.names, " %.*s", (int)sizeof features->name, features[i].name);
    return self;
}

/* Appends whether the device has this extension or feature. For a name that ends with ANY_ENDING, appends the
 * number of matches and the sum of their digests, which do not depend on the order of the driver's list. */
static void add_extension_value(const device_features *self, span name, buffer *value)
{
    bool is_prefix = name.data[name.size - 1] == ANY_ENDING;
    name.size -= is_prefix;
    size_t count = 0;
    uint64_t sum = 0;
    table seen = {0};
    for (span rest = buffer_span(&self->names), each; span_split(&rest, ' ', &each);)
        if (span_equal((span){each.data, is_prefix && each.size > name.size ? name.size : each.size}, name) &&
            !table_get(&seen, each, NULL)) {
            digest whole = digest_of(each);
            table_set(&seen, each, 0);
            sum += take_u64(&(reader){digest_span(&whole), false});
            count++;
        }
    if (is_prefix)
        buffer_format(value, "%zu defined, %jx", count, (uintmax_t)sum);
    else
        buffer_add_text(value, count > 0 ? "defined" : "undefined");
    value->failed |= seen.failed || self->names.failed;
    table_free(&seen);
}

static bool is_extension_or_feature(span name)
{
    return span_starts_with(name, "cl_") || span_starts_with(name, "__opencl_c");
}

static bool starts_with_any(span name, const char *const *starts)
{
    for (; starts && *starts; starts++)
        if (span_starts_with(name, *starts))
            return true;
    return false;
}

/* Appends what decides the macro's value on this device. Returns false if the name is not that of a macro
 * which depends on the device. */
static bool add_value(const device_features *self, span name, buffer *value)
{
    enum { VERSION_SIZE = sizeof "OpenCL 3.0" - 1 };
    cl_device_id id = self->device->id;
    span version = isa_device_property(self->device, "device version");
    cl_bool has_images = CL_FALSE;
    size_t size = 0;
    if (is_extension_or_feature(name)) {
        add_extension_value(self, name, value);
    } else if (span_is(name, "__OPENCL_VERSION__")) {
        buffer_add(value, version.data, version.size < VERSION_SIZE ? version.size : VERSION_SIZE);
    } else if (span_is(name, "__IMAGE_SUPPORT__")) {
        clGetDeviceInfo(id, CL_DEVICE_IMAGE_SUPPORT, sizeof has_images, &has_images, NULL);
        buffer_add_text(value, has_images ? "defined" : "undefined");
    } else if (span_is(name, "CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE")) {
        clGetDeviceInfo(id, CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE, sizeof size, &size, NULL);
        buffer_format(value, "%zu", size);
    } else if (self->family && starts_with_any(name, self->family->model_macros)) {
        buffer_add_span(value, version);
    } else {
        return false;
    }
    return true;
}

/* Appends a text with each backslash-newline removed, as the preprocessor does. A NUL becomes a space. */
static void add_spliced(span text, buffer *out)
{
    size_t start = out->size;
    char *to = buffer_extend(out, text.size + 1);
    if (!to)
        return;
    size_t size = 0;
    for (size_t i = 0; i < text.size; i++) {
        size_t end = i + 1;
        while (text.data[i] == '\\' && end < text.size && (text.data[end] == ' ' || text.data[end] == '\t'))
            end++;
        if (text.data[i] == '\\' && end < text.size && text.data[end] == '\n')
            i = end;
        else
            to[size++] = (char)(text.data[i] ? text.data[i] : ' ');
    }
    to[size++] = '\n';
    buffer_truncate(out, start + size);
}

/* Lists, once each, the names in the text that may be predefined macros. Returns whether the text has a ##
 * operator. */
static bool list_names(const char *text, span_list *names)
{
    table seen = {0};
    bool pastes = false;
    for (const char *at = text; *at;) {
        token each = next_token(&at);
        at += each.kind == TOKEN_END && *at;
        pastes |= each.kind == TOKEN_PASTE;
        if (each.kind == TOKEN_NAME && strchr("_cC", each.text.data[0]) &&
            !table_get(&seen, each.text, NULL)) {
            table_set(&seen, each.text, 0);
            APPEND(*names, each.text);
        }
    }
    table_free(&seen);
    return pastes;
}

static void add_property(const device_features *self, span name, bool pastes, buffer *properties)
{
    buffer label = {0};
    buffer value = {0};
    bool is_prefix = pastes && is_extension_or_feature(name);
    buffer_format(&label, LABEL "%.*s%.*s", SPAN_ARGS(name), is_prefix, &(char){ANY_ENDING});
    if (!label.failed && add_value(self, span_from(buffer_span(&label), strlen(LABEL)), &value))
        property_add(properties, label.data, buffer_span(&value));
    properties->failed |= label.failed || value.failed;
    buffer_free(&label);
    buffer_free(&value);
}

bool predefined_record(const recipe *from, const device_info *device, buffer *properties, reason *why)
{
    const isa *set = device->isa;
    buffer text = {0};
    span_list names = {0};
    add_spliced(buffer_span(&device->added_options), &text);
    EACH (unit, from->units) {
        add_spliced(buffer_span(&unit->options), &text);
        add_spliced(buffer_span(&unit->prelude), &text);
        EACH (file, unit->files)
            add_spliced(unit->is_spirv ? span_of("") : buffer_span(&file->text), &text);
    }
    bool pastes = list_names(buffer_text(&text), &names);
    bool known = !set->family->unknown_macros || from->certainty != RECIPE_OPAQUE ||
                 because(why, "the source may use macros whose values only a real %s can tell, because %s",
                         set->name, from->doubt.text);
    device_features features = features_of(device);
    EACH (name, names) {
        if (starts_with_any(*name, set->family->unknown_macros))
            known = because(why, "the source uses %.*s, whose value only a real %s can tell",
                            SPAN_ARGS(*name), set->name);
        add_property(&features, *name, pastes, properties);
    }
    properties->failed |= text.failed || names.failed;
    buffer_free(&features.names);
    LIST_FREE(names);
    buffer_free(&text);
    return known;
}

bool predefined_agree(span checked, const device_info *device, reason *why)
{
    device_features features = {0};
    buffer own = {0};
    bool agree = true;
    for (span label, value; agree && property_next(&checked, &label, &value);) {
        const char *found = memmem(label.data, label.size, ": " LABEL, sizeof ": " LABEL - 1);
        span name = found ? span_from(label, (size_t)(found - label.data) + strlen(": " LABEL)) : span_of("");
        if (name.size == 0)
            continue;
        features = features.device ? features : features_of(device);
        buffer_truncate(&own, 0);
        if (!add_value(&features, name, &own) || own.failed || !span_equal(value, buffer_span(&own)))
            agree =
                because(why, "the source uses %.*s, which differs between the entry's target and this device",
                        SPAN_ARGS(name));
    }
    buffer_free(&features.names);
    buffer_free(&own);
    return agree;
}
