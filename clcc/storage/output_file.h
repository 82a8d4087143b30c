/* The files that a command writes where the user says. */
#ifndef CLCC_STORAGE_OUTPUT_FILE_H
#define CLCC_STORAGE_OUTPUT_FILE_H

#include "cli/command.h"

typedef enum { OUTPUT_BUNDLE, OUTPUT_RECORDING, OUTPUT_DEPFILE, OUTPUT_EMBEDDING, OUTPUT_BINARY } output_kind;

#define OVERWRITE_OPTION(where)                                                                       \
    {                                                                                                 \
        "overwrite", 0, NULL, "replace an output file even if it is of another kind", .flag = (where) \
    }

/* Refuses a path that holds a file of another kind, unless `overwrite` is set, and a name whose extension
 * promises another kind. Returns an exit status, having said what is wrong. */
int output_check(const char *path, output_kind kind, bool overwrite);

/* Whether a regular file of this kind is there. */
bool output_holds(const char *path, output_kind kind);

/* As output_check(), for a program binary. Any driver's binary may replace any other's. */
int output_check_binary(const char *path, span binary, bool overwrite);

#endif
