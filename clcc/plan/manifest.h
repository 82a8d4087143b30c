/* clcc.json: how the files of one folder are built. */
#ifndef CLCC_PLAN_MANIFEST_H
#define CLCC_PLAN_MANIFEST_H

#include "cli/command.h"

#define MANIFEST_NAME "clcc.json"
enum { MANIFEST_MAX_VARIANTS = 4096 };

/* The strings belong to the manifest. */
typedef struct {
    buffer options;
    buffer folders; /* of const char *: relative to the manifest's folder */
    buffer links;   /* of const char *: the same */
    buffer shapes;
    buffer skipped_kernels;   /* of const char * */
    const char *link_options; /* or NULL */
    json_t *devices;          /* an array of --device values, or NULL */
    json_t *variants;         /* an object of arrays of definitions, the string "gemm", or NULL */
    bool skip;
} file_settings;

/* Reads and checks the manifest of `folder`, which is empty or ends with a slash. *manifest is NULL when
 * there is none. After a mistake, reports its place and returns EXIT_USAGE. */
int manifest_load(const char *folder, json_t **manifest);

/* Applies the top level and then each pattern that matches, in order. `manifest` may be NULL. */
void manifest_settings(json_t *manifest, const char *name, file_settings *out);
void file_settings_free(file_settings *self);

#endif
