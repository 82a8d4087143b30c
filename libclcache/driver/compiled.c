#include "driver/compiled.h"

#include "driver/answers.h"
#include "driver/predefined.h"

#include <stddef.h>

/* The buffers of a `compiled`, in the order in which they are sent. */
static const size_t buffers[] = {offsetof(compiled, log),      offsetof(compiled, binary),
                                 offsetof(compiled, fallback), offsetof(compiled, answers),
                                 offsetof(compiled, start),    offsetof(compiled, properties)};

static buffer *buffer_at(const compiled *self, size_t index)
{
    return (buffer *)(void *)((char *)self + buffers[index]);
}

cl_program compiled_make(compiled *out, cl_context context, const device_info *device, const recipe *from,
                         const cl_program *objects)
{
    if (device->isa && !predefined_record(from, device, &out->properties, &out->note)) {
        out->error = CLCACHE_UNSUPPORTED;
        return NULL;
    }
    compilation built = {.logs = &out->log, .objects = objects};
    out->error = program_compile(device_alone(context, device), from, &built);
    out->nanoseconds = built.nanoseconds;
    out->uncertain = built.uncertain;
    bool is_in_log = out->error == CL_BUILD_PROGRAM_FAILURE || out->error == CL_COMPILE_PROGRAM_FAILURE ||
                     out->error == CLCACHE_UNSUPPORTED;
    if (out->error && (!is_in_log || out->log.size == 0))
        reason_set(&out->note, "the driver answered %s", clcache_strerror(out->error));
    return built.program;
}

bool compiled_query(compiled *self, cl_context context, const device_info *device, const recipe *from,
                    cl_program program)
{
    const driver *owner = device->driver;
    bool is_object = from->kind == RECIPE_COMPILE;
    int error = program_binary(program, device_alone(context, device), 0, &self->binary);
    if (!error && owner->adopt)
        owner->adopt(&self->binary);
    if (!error && !is_object)
        answers_collect(program, device, buffer_span(&self->binary), &self->answers);
    if (!error && (self->binary.failed || self->answers.failed))
        error = CL_OUT_OF_HOST_MEMORY;
    self->state = owner->complete && !is_object ? BINARY_PARTIAL : BINARY_DRIVERS_OWN;
    if (error)
        buffer_free(&self->binary);
    return !error || because(&self->note, "the driver gave no binary: %s", clcache_strerror(error));
}

void compiled_free(compiled *self)
{
    for (size_t i = 0; i < LENGTH(buffers); i++)
        buffer_free(buffer_at(self, i));
    *self = (compiled){0};
}

void put_compiled(buffer *out, const compiled *self)
{
    put_u32(out, (uint32_t)self->error);
    put_u64(out, self->nanoseconds);
    put_u32(out, self->state);
    for (size_t i = 0; i < LENGTH(buffers); i++) {
        put_span(out, buffer_span(buffer_at(self, i)));
        out->failed |= buffer_at(self, i)->failed;
    }
    put_span(out, span_of(self->uncertain.text));
    put_span(out, span_of(self->note.text));
}

static void take_reason(reader *in, reason *out)
{
    span text = take_span(in);
    reason_set(out, "%.*s", SPAN_ARGS(text));
}

bool take_compiled(reader *in, compiled *out)
{
    bool whole = true;
    out->error = (int)take_u32(in);
    out->nanoseconds = take_u64(in);
    out->state = take_u32(in);
    for (size_t i = 0; i < LENGTH(buffers); i++) {
        buffer_add_span(buffer_at(out, i), take_span(in));
        whole &= !buffer_at(out, i)->failed;
    }
    take_reason(in, &out->uncertain);
    take_reason(in, &out->note);
    return whole && reader_finished(in) && out->state <= BINARY_MACHINE_CODE;
}
