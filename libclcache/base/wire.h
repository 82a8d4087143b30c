/* Encoding and decoding of everything that is stored or sent to a worker: little-endian integers, and strings
 * that are preceded by their size. The put_ functions append to a buffer, and the take_ functions consume
 * bytes from a reader. */
#ifndef BASE_WIRE_H
#define BASE_WIRE_H

#include "base/buffer.h"

#include <stdint.h>

void put_u32(buffer *out, uint32_t value);
void put_u64(buffer *out, uint64_t value);
void put_span(buffer *out, span value); /* Appends a u32 size and then the bytes. */

/* Reading past the end sets `overrun` and gives zeros and empty spans from then on. */
typedef struct {
    span rest;
    bool overrun;
} reader;

span take_bytes(reader *in, uint64_t size);
uint32_t take_u32(reader *in);
uint64_t take_u64(reader *in);
span take_span(reader *in);

/* True when everything was read, and no more than that. */
bool reader_finished(const reader *in);

#endif
