/* Shows the compilers' messages on stderr: each once, with its source line, and no more than can be read. */
#ifndef CLCC_CLI_MESSAGES_H
#define CLCC_CLI_MESSAGES_H

#include "base/list.h"
#include "base/table.h"
#include "clcache.h"

typedef struct {
    bool show_all;                /* otherwise, after a screenful, each program shows only its first error */
    const clcache_input *unsaved; /* a source to quote from memory, not from its file */

    size_t errors;
    size_t warnings;
    size_t shown;
    size_t hidden;
    table seen;
    table cause_places; /* an error's text, to its place in `causes` */
    LIST(struct cause) causes;
    table source_places; /* a file's name, to its place in `sources` */
    LIST(struct quoted_source) sources;
} messages;

/* Shows a program's build log, and then `note`, which is an error if the program `failed`. */
void messages_show(messages *self, const char *program, span log, const char *note, bool failed);

/* Says what was not shown, and frees. The counts stay. */
void messages_finish(messages *self);

#endif
