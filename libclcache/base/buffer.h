/* Strings of bytes. A span points at bytes that something else owns, and need not end with a NUL. A buffer
 * owns its bytes, and grows as they are appended. */
#ifndef BASE_BUFFER_H
#define BASE_BUFFER_H

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))

typedef struct {
    const char *data;
    size_t size;
} span;

/* The two arguments that printf's "%.*s" takes. */
#define SPAN_ARGS(text) (int)(text).size, (text).data

/* NULL gives an empty span. This and the next two are inline so that the length of a literal is a
 * constant. */
static inline span span_of(const char *text)
{
    return text ? (span){text, strlen(text)} : (span){"", 0};
}

static inline bool span_equal(span a, span b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool span_is(span text, const char *word)
{
    return span_equal(text, span_of(word));
}

span span_from(span text, size_t start); /* A start past the end gives an empty span. */
bool span_starts_with(span text, const char *prefix);
bool span_contains(span text, const char *part);

/* Returns the text without the given characters, and without NULs, at its start and its end. */
span span_trim(span text, const char *characters);

/* Removes the text up to the next separator, and that separator, from the front of *rest, and puts the text
 * in *piece. Returns false when *rest is empty. */
bool span_split(span *rest, char separator, span *piece);

/* A zeroed buffer is empty. A NUL always follows the bytes. Running out of memory sets `failed` and makes
 * later additions do nothing, so the caller needs to check only once, after the last addition. */
typedef struct {
    char *data;
    size_t size;
    size_t capacity;
    bool failed;
} buffer;

/* Appends `size` bytes for the caller to fill. Returns them, or NULL when memory ran out. */
void *buffer_extend(buffer *bytes, size_t size);

/* Like buffer_extend(), but has the kernel map a large extension in one call, which is faster than a page
 * fault for each page. Use it only if all the bytes will be written. */
void *buffer_extend_to_fill(buffer *bytes, size_t size);

/* Appends a copy of the data. Returns the copy, or NULL when memory ran out. */
void *buffer_add(buffer *bytes, const void *data, size_t size);
void buffer_add_span(buffer *bytes, span text);
void buffer_add_text(buffer *bytes, const char *text);
void buffer_format(buffer *bytes, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Appends text, writing control characters as octal escapes. If `also` is not NULL, the characters in it and
 * all bytes above '~' are escaped too. */
void buffer_add_escaped(buffer *bytes, span text, const char *also);

void buffer_truncate(buffer *bytes, size_t size);
void buffer_free(buffer *bytes);
const char *buffer_text(const buffer *bytes); /* This is never NULL. */
span buffer_span(const buffer *bytes);

#endif
