/* Digests, which serve as keys and as checksums. A digest is the XXH3-128 hash of some bytes. */
#ifndef BASE_DIGEST_H
#define BASE_DIGEST_H

#include "base/list.h"
#include "base/wire.h"

/* The bytes are in xxHash's canonical order, in which `xxh128sum` prints them. */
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

/* Reads 32 lower-case hex digits from the start of the text, and ignores what follows them. */
bool digest_parse(span text, digest *value);

span digest_span(const digest *value);

void put_digest(buffer *out, digest value);
digest take_digest(reader *in);

#endif
