/* LLVM writes the path twice: as plain bytes in the module's string table, and before that in the record
 * SOURCE_FILENAME, as a count and then characters of 7 or 8 bits, at any bit offset. Both keep their size
 * here, so no offset in the module changes. */
#include "driver/pocl/source_path.h"

#include <string.h>

#define FILE_NAME "/tempfile_XXXXXX.cl"
enum { NAME_SIZE = sizeof FILE_NAME - 1, FIXED_SIZE = sizeof "/tempfile_" - 1, COUNT_BITS = 6 };

/* Bitcode fills each byte from its lowest bit. */
static unsigned bits_at(const char *data, size_t at, size_t width)
{
    unsigned pair = (unsigned char)data[at / 8] | (unsigned)(unsigned char)data[at / 8 + 1] << 8;
    return pair >> at % 8 & ((1U << width) - 1);
}

static void set_bits(char *data, size_t at, size_t width, unsigned value)
{
    for (size_t i = 0; i < width; i++, at++)
        data[at / 8] = (char)((data[at / 8] & ~(1 << at % 8)) | (int)(value >> i & 1) << at % 8);
}

/* Compares backward: returns how many of the characters before `text_end`, up to `limit`, equal the
 * characters of `width` bits that end at bit `end` of the module. */
static size_t spelled_backward(const char *module, size_t end, size_t width, const char *text_end,
                               size_t limit)
{
    size_t count = 0;
    while (count < limit && (count + 1) * width <= end &&
           bits_at(module, end - (count + 1) * width, width) == (unsigned char)*(text_end - count - 1))
        count++;
    return count;
}

/* Whether this count ends at bit `end`. A count is written five bits at a time, with a sixth bit that says
 * whether more follow. */
static bool count_ends_at(const char *module, size_t end, size_t count)
{
    size_t pieces = 1;
    while (count >> 5 * pieces)
        pieces++;
    for (size_t i = 0; i < pieces; i++)
        if (pieces * COUNT_BITS > end || bits_at(module, end - (pieces - i) * COUNT_BITS, COUNT_BITS) !=
                                             ((count >> 5 * i & 31) | (i + 1 < pieces ? 32 : 0)))
            return false;
    return true;
}

/* The string table does not say where the path starts, but the record does. */
static void mask_path(char *module, char *name)
{
    const char *path_end = name + NAME_SIZE;
    size_t before = (size_t)(name - module);
    for (size_t end = 0; end < 8 * before; end++)
        for (size_t width = 7; width <= 8; width++) {
            size_t size = spelled_backward(module, end, width, path_end, before);
            while (size > NAME_SIZE && !count_ends_at(module, end - size * width, size))
                size--;
            if (size <= NAME_SIZE)
                continue;
            for (size_t i = NAME_SIZE + 1; i <= size; i++)
                set_bits(module, end - i * width, width, 'x');
            memset(name + NAME_SIZE - size, 'x', size - NAME_SIZE);
            return;
        }
}

void pocl_mask_source_paths(char *binary, size_t size)
{
    if (!span_starts_with((span){binary, size}, "poclbin"))
        return;
    const char *end = binary + size;
    for (char *module = binary; (module = memmem(module, (size_t)(end - module), "BC\xC0\xDE", 4));) {
        char *name = memmem(module, (size_t)(end - module), FILE_NAME, FIXED_SIZE);
        if (!name || end - name < NAME_SIZE)
            return;
        if (memcmp(name + NAME_SIZE - 3, ".cl", 3) == 0)
            mask_path(module, name);
        module = name + NAME_SIZE;
    }
}
