#include "cache/entry.h"

#include "driver/answers.h"
#include "recipe/snapshot.h"
#include "store/store.h"

#include <stddef.h>

/* A change of layout takes a new tag. */
#define ENTRY_TAG "ENT1"

static const size_t fields[] = {
    offsetof(entry, device),      offsetof(entry, name),   offsetof(entry, identity),
    offsetof(entry, ingredients), offsetof(entry, names),  offsetof(entry, log),
    offsetof(entry, note),        offsetof(entry, shapes), offsetof(entry, kernels),
    offsetof(entry, options),     offsetof(entry, binary), offsetof(entry, fallback),
};

bool entry_read(span value, entry *out)
{
    reader in = {value, false};
    bool sealed = span_starts_with(value, STORE_SEAL_TAG);
    take_bytes(&in, sealed ? STORE_SEAL_SIZE : 0);
    if (!span_is(take_bytes(&in, 4), ENTRY_TAG))
        return false;
    uint32_t state = take_u32(&in);
    out->state = state > ENTRY_MACHINE_CODE ? ENTRY_UNFINISHED : state;
    out->compile_nanoseconds = take_u64(&in);
    for (size_t i = 0; i < LENGTH(fields); i++)
        *(span *)(void *)((char *)out + fields[i]) =
            sealed && in.rest.size == 0 ? span_of("") : take_span(&in);
    return reader_finished(&in) && out->binary.size > 0;
}

void entry_write(const entry *self, buffer *value)
{
    /* A fallback can be larger than the binary, and a hit seldom needs it. */
    bool sealed = self->fallback.size > 0;
    buffer_extend(value, sealed ? STORE_SEAL_SIZE : 0);
    buffer_add_text(value, ENTRY_TAG);
    put_u32(value, self->state);
    put_u64(value, self->compile_nanoseconds);
    for (size_t i = 0; i < LENGTH(fields); i++)
        put_span(value, *(const span *)(const void *)((const char *)self + fields[i]));
    if (sealed)
        store_seal_front(value, value->size - 4 - self->fallback.size);
}

int entry_compare(const entry *a, const entry *b)
{
    /* Shapes come first: launches captured by an application beat a finished entry that lacks them. */
    bool a_covers = shapes_cover(a->shapes, b->shapes);
    bool b_covers = shapes_cover(b->shapes, a->shapes);
    if (a_covers != b_covers)
        return a_covers ? 1 : -1;
    if (a->state != b->state)
        return a->state > b->state ? 1 : -1;
    size_t a_count = shapes_count(a->shapes);
    size_t b_count = shapes_count(b->shapes);
    return (a_count > b_count) - (a_count < b_count);
}

bool entry_is_finished(const entry *self, span shapes)
{
    return self->state == ENTRY_PLAIN ||
           (self->state == ENTRY_MACHINE_CODE && shapes_cover(self->shapes, shapes));
}

const char *entry_state_name(entry_state state)
{
    static const char *const names[] = {"unfinished", "driver binary", "machine code"};
    return names[state];
}

bool entry_update(held_entry *self, entry changed, const driver *owner)
{
    buffer shapes = {0};
    buffer value = {0};
    buffer_add_span(&shapes, changed.shapes);
    if (owner->list_shapes)
        owner->list_shapes(changed.binary, &shapes);
    changed.shapes = buffer_span(&shapes);
    entry_write(&changed, &value);
    bool whole = !shapes.failed && !value.failed && entry_read(buffer_span(&value), &changed);
    buffer_free(&shapes);
    buffer_free(whole ? &self->value : &value);
    if (whole)
        *self = (held_entry){changed, value, NULL};
    return whole;
}

int entry_create(const recipe *from, const compilation *built, device_set devices, cl_uint index,
                 const target *device, held_entry *out, buffer *place)
{
    const driver *owner = device->driver;
    buffer binary = {0};
    buffer ingredients = {0};
    buffer names = {0};
    buffer kernels = {0};
    int error = program_binary(built->program, devices, index, &binary);
    if (!error && place && owner->locate)
        owner->locate(buffer_span(&binary), place);
    if (!error && owner->adopt)
        owner->adopt(&binary);
    if (!error && from->kind != RECIPE_COMPILE)
        answers_collect(built->program, device, &kernels);
    recipe_describe(from, &ingredients);
    if (built->logs[index].size > 0)
        snapshot_names(from, &names);
    entry made = {
        .state = owner->finish && from->kind != RECIPE_COMPILE ? ENTRY_UNFINISHED : ENTRY_PLAIN,
        .compile_nanoseconds = built->nanoseconds,
        .device = buffer_span(&device->name),
        .name = span_of(recipe_name(from)),
        .identity = buffer_span(&device->identity),
        .ingredients = buffer_span(&ingredients),
        .names = buffer_span(&names),
        .log = buffer_span(&built->logs[index]),
        .kernels = buffer_span(&kernels),
        .options = span_of(program_load_options(from)),
        .binary = buffer_span(&binary),
    };
    if (!error && (kernels.failed || !entry_update(out, made, owner)))
        error = CL_OUT_OF_HOST_MEMORY;
    buffer_free(&binary);
    buffer_free(&ingredients);
    buffer_free(&names);
    buffer_free(&kernels);
    return error;
}
