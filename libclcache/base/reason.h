/* Error messages. A reason is one line that tells a person why something failed or was not done. */
#ifndef BASE_REASON_H
#define BASE_REASON_H

#include <stdbool.h>

typedef struct {
    char text[1024];
} reason;

/* Sets the text, unless `why` is NULL. The arguments may include the text that it replaces. */
void reason_set(reason *why, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* These set the reason and give a value to return: false for because(), and `code` for fail(). */
#define because(why, ...) (reason_set(why, __VA_ARGS__), false)
#define fail(why, code, ...) (reason_set(why, __VA_ARGS__), (code))

#endif
