#include "base/digest.h"

#include <string.h>
#include <xxhash.h>

/* From xxh_x86dispatch.h: the same hash, with the widest vectors of this CPU. Not every build of xxHash has
 * it. */
XXH128_hash_t XXH3_128bits_dispatch(const void *input, size_t size) __attribute__((weak));

/* Below this, asking the CPU for its vector width costs more than the width gains. */
enum { LARGE = 256 << 10 };

digest digest_of(span bytes)
{
    XXH128_canonical_t canonical;
    XXH128_canonicalFromHash(&canonical, (bytes.size < LARGE || !XXH3_128bits_dispatch
                                              ? XXH3_128bits
                                              : XXH3_128bits_dispatch)(bytes.data, bytes.size));
    digest result;
    memcpy(result.bytes, canonical.digest, sizeof result.bytes);
    return result;
}

int digest_compare(digest a, digest b)
{
    return memcmp(a.bytes, b.bytes, sizeof a.bytes);
}

bool digest_equal(digest a, digest b)
{
    return digest_compare(a, b) == 0;
}

digest_hex digest_to_hex(digest value)
{
    static const char digits[] = "0123456789abcdef";
    digest_hex hex = {{0}};
    for (size_t i = 0; i < sizeof value.bytes; i++) {
        hex.text[2 * i] = digits[value.bytes[i] >> 4];
        hex.text[2 * i + 1] = digits[value.bytes[i] & 15];
    }
    return hex;
}

span digest_span(const digest *value)
{
    return (span){(const char *)value->bytes, sizeof value->bytes};
}

void put_digest(buffer *out, digest value)
{
    buffer_add(out, value.bytes, sizeof value.bytes);
}

digest take_digest(reader *in)
{
    digest value = {{0}};
    span bytes = take_bytes(in, sizeof value.bytes);
    memcpy(value.bytes, bytes.data, bytes.size);
    return value;
}

bool digest_parse(span text, digest *value)
{
    static const char digits[16] = {'0', '1', '2', '3', '4', '5', '6', '7',
                                    '8', '9', 'a', 'b', 'c', 'd', 'e', 'f'};
    for (size_t i = 0; i < 2 * sizeof value->bytes; i++) {
        const char *digit = i < text.size ? memchr(digits, text.data[i], sizeof digits) : NULL;
        if (!digit)
            return false;
        value->bytes[i / 2] = (unsigned char)((i % 2 ? value->bytes[i / 2] << 4 : 0) | (digit - digits));
    }
    return true;
}
