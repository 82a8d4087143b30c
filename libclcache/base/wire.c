#include "base/wire.h"

static void put_integer(buffer *out, uint64_t value, size_t size)
{
    unsigned char bytes[8];
    for (size_t i = 0; i < size; i++)
        bytes[i] = (unsigned char)(value >> (8 * i));
    buffer_add(out, bytes, size);
}

void put_u32(buffer *out, uint32_t value)
{
    put_integer(out, value, 4);
}

void put_u64(buffer *out, uint64_t value)
{
    put_integer(out, value, 8);
}

void put_span(buffer *out, span value)
{
    if (value.size > UINT32_MAX)
        out->failed = true;
    put_u32(out, (uint32_t)value.size);
    buffer_add_span(out, value);
}

span take_bytes(reader *in, uint64_t size)
{
    if (in->overrun || size > in->rest.size) {
        in->overrun = true;
        return span_of("");
    }
    span taken = {in->rest.data, (size_t)size};
    in->rest = span_from(in->rest, taken.size);
    return taken;
}

static uint64_t take_integer(reader *in, size_t size)
{
    span bytes = take_bytes(in, size);
    uint64_t value = 0;
    for (size_t i = 0; i < bytes.size; i++)
        value |= (uint64_t)(unsigned char)bytes.data[i] << (8 * i);
    return value;
}

uint32_t take_u32(reader *in)
{
    return (uint32_t)take_integer(in, 4);
}

uint64_t take_u64(reader *in)
{
    return take_integer(in, 8);
}

span take_span(reader *in)
{
    return take_bytes(in, take_u32(in));
}

bool reader_finished(const reader *in)
{
    return !in->overrun && in->rest.size == 0;
}
