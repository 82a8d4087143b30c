/* Finds the settings of a file, from the manifests in its folder and in the folders above it. */
#ifndef CLCC_PLAN_SETTINGS_H
#define CLCC_PLAN_SETTINGS_H

#include "base/list.h"
#include "plan/manifest.h"

/* The manifests that were read, each once. All zeros is empty. */
typedef struct {
    LIST(manifest *) manifests;
    table manifest_indexes; /* by the identity of the folder */
    LIST(struct folder *) folders;
    table folder_indexes; /* by the path as it was spelled */
    bool failed;          /* a manifest had a mistake, which was reported */
} manifest_tree;

/* The rules that apply to a file or a folder, from the outermost manifest's top level inward. */
typedef struct {
    LIST(rule *) rules;
    const rule *skip_rule;  /* the last that sets "skip" for this very path, not for a folder above it */
    const manifest *linker; /* a manifest that links this file into another, or NULL */
    bool may_unskip_inside; /* for a folder: a rule may set "skip" to false for something in it */
} file_rules;

void rules_find(manifest_tree *tree, const char *path, file_rules *out);

/* Whether the path is skipped. `inherited` tells whether a folder above it is. */
bool rules_skip(const file_rules *self, bool inherited);
void rules_mark_used(const file_rules *self);
void rules_free(file_rules *self);

/* Notes that the build covers everything in this folder. */
void tree_note_walked(manifest_tree *tree, const char *folder);

/* Warns of each rule that applied to no source, but only if the build covered its manifest's whole folder. */
void tree_warn_of_unused(const manifest_tree *tree);
void manifest_tree_free(manifest_tree *tree);

/* Warns, once for each rule, of its settings that are not in `applicable`, a list that ends with NULL.
 * `because_it` ends the sentence "... cannot apply to PATH, which". */
void rule_warn_of_others(rule *self, const char *const *applicable, const char *path, const char *because_it);

/* The combined settings of several rules. The strings and the JSON values belong to the manifests. */
typedef struct {
    buffer options;
    buffer folders; /* each ended by a NUL */
    buffer links;   /* each ended by a NUL */
    buffer launch_sizes;
    string_list skipped_kernels;
    const char *link_options; /* or NULL */
    json_t *devices;          /* an array of --device values, or NULL */
    json_t *variants;         /* an object of arrays of definitions, the string "gemm", or NULL */
} file_settings;

void settings_add(file_settings *self, const rule *added);
void settings_free(file_settings *self);

#endif
