#include "base/buffer.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* A buffer gets at least this many bytes more than it needs, for small additions that follow. */
enum { SPARE_BYTES = 63 };

enum { HUGE_PAGE = 2 << 20 };

span span_from(span text, size_t start)
{
    return start < text.size ? (span){text.data + start, text.size - start} : span_of("");
}

bool span_starts_with(span text, const char *prefix)
{
    size_t size = strlen(prefix);
    return text.size >= size && span_is((span){text.data, size}, prefix);
}

bool span_contains(span text, const char *part)
{
    return text.size > 0 && memmem(text.data, text.size, part, strlen(part)) != NULL;
}

span span_trim(span text, const char *characters)
{
    while (text.size > 0 && strchr(characters, text.data[0]))
        text = span_from(text, 1);
    while (text.size > 0 && strchr(characters, text.data[text.size - 1]))
        text.size--;
    return text;
}

bool span_split(span *rest, char separator, span *piece)
{
    if (rest->size == 0)
        return false;
    const char *end = memchr(rest->data, separator, rest->size);
    *piece = (span){rest->data, end ? (size_t)(end - rest->data) : rest->size};
    *rest = span_from(*rest, piece->size + 1);
    return true;
}

void *buffer_extend(buffer *bytes, size_t size)
{
    if (bytes->failed || size > SIZE_MAX / 4 - bytes->size) {
        bytes->failed = true;
        return NULL;
    }
    size_t needed = bytes->size + size + 1;
    if (!bytes->data || needed > bytes->capacity) {
        size_t capacity = needed > 2 * bytes->capacity ? needed + SPARE_BYTES : 2 * bytes->capacity;
        char *data = realloc(bytes->data, capacity);
        if (!data) {
            bytes->failed = true;
            return NULL;
        }
        bytes->data = data;
        bytes->capacity = capacity;
    }
    char *room = bytes->data + bytes->size;
    bytes->size += size;
    room[size] = '\0';
    return room;
}

/* Gives an empty buffer memory on huge pages, or leaves it as it is. One huge page costs far less to map than
 * 512 small ones. The alignment helps too: a large block from malloc() starts 16 bytes past a page, and on
 * AMD Zen 3 read() copies to such an address several times more slowly. */
static void allocate_huge(buffer *bytes, size_t size)
{
    void *data = NULL;
    size_t capacity = size + 1 + SPARE_BYTES;
    if (posix_memalign(&data, HUGE_PAGE, capacity) != 0)
        return;
    madvise(data, size, MADV_HUGEPAGE);
    *bytes = (buffer){.data = data, .capacity = capacity};
}

void *buffer_extend_to_fill(buffer *bytes, size_t size)
{
    size_t page = (size_t)getpagesize();
    if (size <= 32 * page)
        return buffer_extend(bytes, size);
    if (!bytes->data && !bytes->failed && size >= HUGE_PAGE && size < SIZE_MAX / 4)
        allocate_huge(bytes, size);
    char *room = buffer_extend(bytes, size);
#ifdef MADV_POPULATE_WRITE
    size_t skipped = -(uintptr_t)room % page;
    if (room)
        madvise(room + skipped, (size - skipped) / page * page, MADV_POPULATE_WRITE);
#endif
    return room;
}

void *buffer_add(buffer *bytes, const void *data, size_t size)
{
    void *room = buffer_extend_to_fill(bytes, size);
    if (room && size > 0)
        memcpy(room, data, size);
    return room;
}

void buffer_add_span(buffer *bytes, span text)
{
    buffer_add(bytes, text.data, text.size);
}

void buffer_add_text(buffer *bytes, const char *text)
{
    buffer_add_span(bytes, span_of(text));
}

void buffer_add_escaped(buffer *bytes, span text, const char *also)
{
    size_t copied = 0;
    for (size_t i = 0; i < text.size; i++) {
        unsigned char c = (unsigned char)text.data[i];
        if (c >= ' ' && !(also && (c > '~' || strchr(also, c))))
            continue;
        buffer_add(bytes, text.data + copied, i - copied);
        buffer_format(bytes, "\\%03o", c);
        copied = i + 1;
    }
    buffer_add_span(bytes, span_from(text, copied));
}

void buffer_format(buffer *bytes, const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (size < 0) {
        bytes->failed = true;
        return;
    }
    buffer_add(bytes, text, (size_t)size);
    free(text);
}

void buffer_truncate(buffer *bytes, size_t size)
{
    if (bytes->data && size < bytes->size) {
        bytes->size = size;
        bytes->data[size] = '\0';
    }
}

void buffer_free(buffer *bytes)
{
    free(bytes->data);
    *bytes = (buffer){0};
}

const char *buffer_text(const buffer *bytes)
{
    return bytes->data ? bytes->data : "";
}

span buffer_span(const buffer *bytes)
{
    return (span){buffer_text(bytes), bytes->size};
}
