/* Bytes: borrowed (span) and owned (buffer). */
#ifndef BASE_BUFFER_H
#define BASE_BUFFER_H

#include <stdbool.h>
#include <stddef.h>

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))

typedef struct {
    const char *data;
    size_t size;
} span;

/* For printf's "%.*s". */
#define SPAN_ARGS(text) (int)(text).size, (text).data

span span_of(const char *text); /* NULL gives an empty span. */
span span_from(span text, size_t start);
bool span_equal(span a, span b);
bool span_is(span text, const char *word);
bool span_starts_with(span text, const char *prefix);
bool span_contains(span text, const char *part);

/* Takes the piece before the next separator off the front of *rest; false once nothing is left. */
bool span_split(span *rest, char separator, span *piece);

/* Grows as needed and keeps a NUL after its bytes. All zeros is empty. Running out of memory sets `failed`
 * and makes later additions do nothing, so a writer checks once, at its end. */
typedef struct {
    char *data;
    size_t size;
    size_t capacity;
    bool failed;
} buffer;

/* Appends `size` bytes for the caller to fill; NULL when memory ran out. */
void *buffer_extend(buffer *bytes, size_t size);

/* The same for a caller that fills all of it at once, which spares a large one its page faults. */
void *buffer_extend_to_fill(buffer *bytes, size_t size);

/* Appends a copy and returns it; NULL when memory ran out. */
void *buffer_add(buffer *bytes, const void *data, size_t size);
void buffer_add_span(buffer *bytes, span text);
void buffer_add_text(buffer *bytes, const char *text);
void buffer_format(buffer *bytes, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Appends text with its control characters as octal escapes. Unless `also` is NULL, so are the characters in
 * it and all that are not ASCII. */
void buffer_add_escaped(buffer *bytes, span text, const char *also);

void buffer_truncate(buffer *bytes, size_t size);
void buffer_free(buffer *bytes);
const char *buffer_text(const buffer *bytes); /* Never NULL. */
span buffer_span(const buffer *bytes);

#endif
