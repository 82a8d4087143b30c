/* XXH3-128, for keys and checksums. */
#ifndef BASE_DIGEST_H
#define BASE_DIGEST_H

#include "base/list.h"
#include "base/wire.h"

/* In xxHash's canonical order, as `xxh128sum` prints it. */
typedef struct {
    unsigned char bytes[16];
} digest;

typedef LIST(digest) digest_list;

typedef struct {
    char text[33];
} digest_hex;

digest digest_of(span bytes);
int digest_compare(digest a, digest b);
bool digest_equal(digest a, digest b);
digest_hex digest_to_hex(digest value);

/* Reads the 32 lower-case hex digits that the text starts with. */
bool digest_parse(span text, digest *value);

span digest_span(const digest *value);

void put_digest(buffer *out, digest value);
digest take_digest(reader *in);

#endif
