/* Checking a path that the user chose for a command's output, so that a slip destroys no file and gives none
 * a misleading name. */
#ifndef CLCC_STORAGE_OUTPUT_FILE_H
#define CLCC_STORAGE_OUTPUT_FILE_H

#include "cli/command.h"

typedef enum { OUTPUT_BUNDLE, OUTPUT_RECORDING, OUTPUT_DEPFILE, OUTPUT_EMBEDDING, OUTPUT_BINARY } output_kind;

#define OVERWRITE_OPTION(where)                                                                       \
    {                                                                                                 \
        "overwrite", 0, NULL, "replace an output file even if it is of another kind", .flag = (where) \
    }

/* Refuses a path that holds a file of another kind, unless `overwrite` is set. Always refuses a name whose
 * extension belongs to another kind. Prints any error, and returns an exit status. */
int output_check(const char *path, output_kind kind, bool overwrite);

/* Whether the path names a regular file of this kind. */
bool output_holds(const char *path, output_kind kind);

/* Like output_check(), for a program binary. Any driver's binary may replace any other's. */
int output_check_binary(const char *path, span binary, bool overwrite);

#endif
