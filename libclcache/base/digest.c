#include "base/digest.h"

#include <string.h>
#include <xxhash.h>

/* This function, from xxh_x86dispatch.h, computes the same hash with the widest vectors that the CPU has. The
 * reference is weak because some builds of xxHash lack it. */
XXH128_hash_t XXH3_128bits_dispatch(const void *input, size_t size) __attribute__((weak));

/* For fewer bytes than this, detecting the CPU's vector width takes longer than the wider vectors save. */
enum { LARGE = 256 << 10 };

static const char hex_digits[] = "0123456789abcdef";

digest digest_of(span bytes)
{
    bool use_wide_vectors = bytes.size >= LARGE && XXH3_128bits_dispatch;
    XXH128_hash_t hash = use_wide_vectors ? XXH3_128bits_dispatch(bytes.data, bytes.size)
                                          : XXH3_128bits(bytes.data, bytes.size);
    XXH128_canonical_t canonical;
    XXH128_canonicalFromHash(&canonical, hash);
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
    digest_hex hex = {{0}};
    for (size_t i = 0; i < sizeof value.bytes; i++) {
        hex.text[2 * i] = hex_digits[value.bytes[i] >> 4];
        hex.text[2 * i + 1] = hex_digits[value.bytes[i] & 15];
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
    for (size_t i = 0; i < 2 * sizeof value->bytes; i++) {
        const char *digit = i < text.size ? memchr(hex_digits, text.data[i], sizeof hex_digits - 1) : NULL;
        if (!digit)
            return false;
        value->bytes[i / 2] = (unsigned char)((i % 2 ? value->bytes[i / 2] << 4 : 0) | (digit - hex_digits));
    }
    return true;
}
