/* What every command shares: its description, its options, its exit status and its messages. */
#ifndef CLCC_CLI_COMMAND_H
#define CLCC_CLI_COMMAND_H

#include "base/buffer.h"
#include "base/list.h"
#include "clcache.h"

#include <jansson.h>

enum { EXIT_DONE = 0, EXIT_FAILED = 1, EXIT_USAGE = 2, EXIT_UNAVAILABLE = 3 };

/* One row gives an option's spelling, its help and where it goes. Exactly one of `flag`, `text`, `number`
 * and `list` is set. */
typedef struct {
    const char *name;     /* "force", for --force; may be NULL */
    char letter;          /* 'j', for -j; may be 0 */
    const char *argument; /* what the help calls its value; NULL for a flag */
    const char *help;
    bool *flag;
    const char **text;
    long *number;      /* a whole number from 1 up */
    string_list *list; /* one for each use; the caller frees it */

    /* In place of a name and a letter, for an option that is passed on as one word: how that word starts,
     * such as "-cl-". Without an `argument`, the word is no longer than this. */
    const char *prefix;
} option;

typedef struct command {
    const char *name;
    const char *operands; /* for the usage line: "PATH..." */
    const char *summary;
    size_t min_operands;
    size_t max_operands;
    int (*run)(const struct command *self, int argc, char **argv);
} command;

#define ANY_NUMBER ((size_t)-1)

/* Reads the options, and --cache and --help, which every command has. Returns the operands, ended by NULL.
 * Exits after --help and after wrong usage. --cache sets CLCACHE_DIR, so that child processes follow it. */
char **command_parse(const command *self, int argc, char **argv, const option *options, size_t count);

/* Gives `visit` the options of a command, without running it. */
typedef void options_visitor(const command *self, const option *options, size_t count);
void command_describe(const command *self, options_visitor *visit);

/* Every command, ended by NULL. One without a summary is not for users. */
extern const command *const commands[];

/* Opens the cache to read and write, whatever CLCACHE_MODE says: that is for applications. Exits for a
 * malformed variable. */
clcache *command_open_cache(void);

/* Prints "clcc: ..." on stderr and returns `status`. */
int complain(int status, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Prints the count that ends a command's output. It goes to stderr, so that stdout holds only the rows. */
void print_total(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* "s" unless there is exactly one. */
const char *plural(size_t count);

/* Returns its argument, or exits when that is NULL for lack of memory. */
void *must(void *allocated) __attribute__((returns_nonnull));

/* A JSON string. Bytes that are not UTF-8 become U+FFFD. */
json_t *json_text(span text);

/* Prints a value on stdout and releases it. */
void json_print(json_t *value);

#endif
