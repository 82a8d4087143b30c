/* From the files and folders of a command line to a list of files. */
#ifndef CLCC_PLAN_OPERANDS_H
#define CLCC_PLAN_OPERANDS_H

#include "base/list.h"
#include "plan/settings.h"

typedef struct {
    char *path;
    bool is_operand; /* it was named, and not found in a folder */
    bool is_skipped; /* a manifest leaves it out, or links it into another file */
    bool is_header;  /* set by the planner */
} found_file;

/* All zeros but for `manifests` is empty. */
typedef struct {
    manifest_tree *manifests;
    LIST(found_file) files;
    buffer folders; /* those that were read, each ended by a NUL */
    size_t skipped; /* the files and folders that a manifest leaves out */

    table open_folders; /* each one's identity, to whether it is still being walked */
    size_t depth;
    bool in_skipped_folder;
    size_t wanted;
    int status;
} operands;

/* Returns an exit status, having said what is wrong. */
int operands_add(operands *self, const char *path);
void operands_free(operands *self);

#endif
