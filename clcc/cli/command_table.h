/* How commands and their options are described. Parsing, --help and shell completion all work from these
 * descriptions. */
#ifndef CLCC_CLI_COMMAND_TABLE_H
#define CLCC_CLI_COMMAND_TABLE_H

#include "base/buffer.h"
#include "base/list.h"

/* An option's spelling, its help, and the variable that gets its value. Exactly one of `flag`, `text`,
 * `number` and `list` is set. */
typedef struct {
    const char *name;     /* "force", for --force; may be NULL */
    char letter;          /* 'j', for -j; may be 0 */
    const char *argument; /* what the help calls its value; NULL for a flag */
    const char *help;
    bool *flag;
    const char **text;
    long *number;      /* a whole number from 1 up */
    string_list *list; /* gets a value each time that the option is given; the caller frees it */

    /* An option that is passed on to the compiler as one word has no name or letter. It has the start of that
     * word here, such as "-cl-". If it has no `argument`, this is the whole word. */
    const char *prefix;

    /* For -D. The order of options is part of a key, so a -D that follows such an option must stay behind it.
     * It then goes to this list in place of `list`, as two words. */
    string_list *in_order;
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

/* Every command, ended by NULL. */
extern const command *const commands[];

#endif
