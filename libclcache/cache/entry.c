#include "cache/entry.h"

#include "driver/code.h"
#include "recipe/snapshot.h"
#include "store/store.h"

#include <errno.h>
#include <stddef.h>

/* A change of layout takes a new tag. */
#define ENTRY_TAG "ENT1"

static const size_t fields[] = {
    offsetof(entry, device),      offsetof(entry, name),         offsetof(entry, identity),
    offsetof(entry, ingredients), offsetof(entry, names),        offsetof(entry, log),
    offsetof(entry, note),        offsetof(entry, launch_sizes), offsetof(entry, kernels),
    offsetof(entry, options),     offsetof(entry, binary),       offsetof(entry, fallback),
};

bool entry_read(span value, entry *out)
{
    reader in = {value, false};
    bool sealed = span_starts_with(value, STORE_FRONT_TAG);
    take_bytes(&in, sealed ? STORE_FRONT_HEADER_SIZE : 0);
    if (!span_is(take_bytes(&in, 4), ENTRY_TAG))
        return false;
    uint32_t state = take_u32(&in);
    out->state = state > BINARY_MACHINE_CODE ? BINARY_PARTIAL : state;
    out->compile_nanoseconds = take_u64(&in);
    for (size_t i = 0; i < LENGTH(fields); i++)
        *(span *)(void *)((char *)out + fields[i]) =
            sealed && in.rest.size == 0 ? span_of("") : take_span(&in);
    return reader_finished(&in) && out->binary.size > 0;
}

void entry_write(const entry *self, buffer *value)
{
    /* A fallback can be larger than the binary, and a hit seldom needs it. A seal over all that comes before
     * it lets a store read and check that part alone. */
    bool sealed = self->fallback.size > 0;
    buffer_extend(value, sealed ? STORE_FRONT_HEADER_SIZE : 0);
    buffer_add_text(value, ENTRY_TAG);
    put_u32(value, self->state);
    put_u64(value, self->compile_nanoseconds);
    for (size_t i = 0; i < LENGTH(fields); i++)
        put_span(value, *(const span *)(const void *)((const char *)self + fields[i]));
    if (sealed)
        store_write_front_header(value, value->size - 4 - self->fallback.size);
}

bool entry_is_object(const entry *self)
{
    return span_starts_with(self->ingredients, "steps\tcompile\n");
}

bool entry_is_for(const entry *self, const device_info *device)
{
    return identity_is_of(self->identity, device) && identity_passes_checks(self->identity, device, NULL);
}

bool entry_next_kernel(span *rest, span *name)
{
    reader in = {*rest, false};
    *name = take_span(&in);
    take_span(&in);
    *rest = in.rest;
    return !in.overrun;
}

bool entry_update(held_entry *self, entry changed)
{
    code_kernel_list kernels = {0};
    buffer held = {0};
    buffer launch_sizes = {0};
    buffer value = {0};
    if (changed.state != BINARY_DRIVERS_OWN && code_list(changed.binary, &kernels, &held)) {
        changed.state = BINARY_MACHINE_CODE;
        EACH (kernel, kernels)
            if (!kernel->has_size_independent_code)
                changed.state = BINARY_PARTIAL;
    }
    buffer_add_span(&launch_sizes, changed.launch_sizes);
    launch_sizes_merge(&launch_sizes, buffer_span(&held));
    changed.launch_sizes = buffer_span(&launch_sizes);
    entry_write(&changed, &value);
    bool whole = !launch_sizes.failed && !value.failed && entry_read(buffer_span(&value), &changed);
    buffer_free(whole ? &self->value : &value);
    if (whole)
        *self = (held_entry){changed, value, self->origin};
    LIST_FREE(kernels);
    buffer_free(&held);
    buffer_free(&launch_sizes);
    return whole;
}

bool entry_create(held_entry *out, const recipe *from, const device_info *device, const compiled *made)
{
    buffer name = {0};
    buffer ingredients = {0};
    buffer names = {0};
    buffer_add_text(&name, recipe_name(from));
    if (span_is(buffer_span(&name), "<source>"))
        buffer_format(&name, " of %s", program_invocation_short_name);
    recipe_describe(from, &ingredients);
    if (made->log.size > 0)
        snapshot_names(from, &names);
    buffer identity = {0};
    buffer_add_span(&identity, buffer_span(&device->stored));
    identity_add_checked(&identity, buffer_span(&made->properties));
    entry created = {
        .state = made->state,
        .compile_nanoseconds = made->nanoseconds,
        .device = buffer_span(&device->name),
        .name = buffer_span(&name),
        .identity = buffer_span(&identity),
        .ingredients = buffer_span(&ingredients),
        .names = buffer_span(&names),
        .log = buffer_span(&made->log),
        .note = span_of(made->note.text),
        .kernels = buffer_span(&made->answers),
        .options = span_of(program_load_options(from)),
        .binary = buffer_span(&made->binary),
        .fallback = buffer_span(&made->fallback),
    };
    out->origin = NULL;
    bool whole = !identity.failed && !made->properties.failed && entry_update(out, created);
    buffer_free(&identity);
    buffer_free(&name);
    buffer_free(&ingredients);
    buffer_free(&names);
    return whole;
}
