/* What every command reports with: exit statuses, messages on stderr, and JSON on stdout.
 *
 * Throughout the tool, a function that "returns an exit status" has already printed a message for any status
 * other than EXIT_DONE, so its caller only passes the status on. */
#ifndef CLCC_CLI_OUTPUT_H
#define CLCC_CLI_OUTPUT_H

#include "base/buffer.h"

#include <jansson.h>

enum { EXIT_DONE = 0, EXIT_FAILED = 1, EXIT_USAGE = 2, EXIT_UNAVAILABLE = 3 };

/* When several things go wrong, a command exits with the highest of their statuses. */
int worse_status(int a, int b);

/* Prints "clcc: " and the message on stderr, and returns `status`. */
int complain(int status, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Prints a message that leaves the exit status as it is, such as a warning. */
#define print_notice(...) ((void)complain(EXIT_DONE, __VA_ARGS__))

/* Prints the count that ends a command's output. It goes to stderr, so that stdout holds only the rows. */
void print_total(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Returns the ending of a plural: "s", or "" when the count is 1. */
const char *plural(size_t count);

/* Returns "entry" or "entries". */
const char *entry_noun(size_t count);

/* Returns the result of an allocation. If that is NULL, it says that memory ran out and exits. */
void *must(void *allocated) __attribute__((returns_nonnull));

/* Makes a JSON string, in which bytes that are not UTF-8 become U+FFFD. */
json_t *json_text(span text);

/* Returns the string that an object has under a key, or NULL. */
const char *json_text_at(const json_t *object, const char *key);

/* Prints a value on stdout and releases it. */
void json_print(json_t *value);

#endif
