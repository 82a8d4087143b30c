/* Shows the compilers' diagnostics on stderr. Each is shown once, with its source line, however many programs
 * and devices report it. After the first screenful, each further program shows only its first error. */
#ifndef CLCC_CLI_MESSAGES_H
#define CLCC_CLI_MESSAGES_H

#include "base/list.h"
#include "base/table.h"
#include "clcache.h"

typedef struct {
    bool show_all;                /* do not shorten the output after the first screenful */
    const clcache_input *unsaved; /* a source to quote from memory, not from its file */

    size_t errors;
    size_t warnings;
    size_t shown;
    size_t hidden;
    table seen;
    table cause_indexes; /* maps an error's text to its index in `causes` */
    LIST(struct cause) causes;
    table source_indexes; /* maps a file's name to its index in `sources` */
    LIST(struct quoted_source) sources;
} messages;

/* Shows a program's build log, and then `note`, which is an error if the program `failed`. */
void messages_show(messages *self, const char *program, span log, const char *note, bool failed);

/* Says how many diagnostics were not shown, and frees the tables. The counts remain valid. */
void messages_finish(messages *self);

#endif
