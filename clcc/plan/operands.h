/* Expands the files and folders of a command line into a list of files. */
#ifndef CLCC_PLAN_OPERANDS_H
#define CLCC_PLAN_OPERANDS_H

#include "base/list.h"
#include "plan/settings.h"

typedef struct {
    char *path;
    bool is_operand; /* it was named on the command line, not found in a folder */
    bool is_skipped; /* a manifest leaves it out, or links it into another file */
    bool is_header;  /* set by the planner */
} found_file;

/* Set `manifests`, and leave the rest zero. */
typedef struct {
    manifest_tree *manifests;
    LIST(found_file) files;
    buffer folders; /* those that were read, each ended by a NUL */
    size_t skipped; /* the files and folders that a manifest leaves out */

    table open_folders; /* maps a folder's identity to whether the walk is still inside it */
    size_t depth;
    bool in_skipped_folder;
    size_t wanted; /* the files that are not skipped */
    int status;
} operands;

/* Adds a file, or the sources in a folder and below it. Returns an exit status. */
int operands_add(operands *self, const char *path);
void operands_free(operands *self);

#endif
