/* What the manifests in a file's folder, and in the folders above it, say about that file. */
#ifndef CLCC_PLAN_SETTINGS_H
#define CLCC_PLAN_SETTINGS_H

#include "base/list.h"
#include "plan/manifest.h"

/* The manifests that were read, each once. All zeros is empty. */
typedef struct {
    LIST(manifest *) manifests;
    table manifest_places;
    LIST(struct folder *) folders;
    table folder_places;
    bool failed; /* one had a mistake, which was reported */
} manifest_tree;

/* The rules that apply to a file or a folder, from the outermost manifest's top level inward. */
typedef struct {
    LIST(rule *) rules;
    const rule *skip_rule;  /* the last that sets "skip" for this very path, not for a folder above it */
    const manifest *linker; /* one that links the file into another */
    bool may_unskip_inside; /* of a folder */
} file_rules;

void rules_find(manifest_tree *tree, const char *path, file_rules *out);

/* `inherited` tells whether the path is in a folder that is skipped. */
bool rules_skip(const file_rules *self, bool inherited);
void rules_mark_used(const file_rules *self);
void rules_free(file_rules *self);

/* Tells the tree that a build takes in all that is in this folder. */
void tree_note_walked(manifest_tree *tree, const char *folder);

/* Warns of each rule that applied to no source, if the build took in all the files that it could apply to. */
void tree_warn_of_unused(const manifest_tree *tree);
void manifest_tree_free(manifest_tree *tree);

/* Warns, once, of the rule's settings that are not in `honoured`, a list ended by NULL. */
void rule_warn_of_others(rule *self, const char *const *honoured, const char *path, const char *because_it);

/* The sum of some rules. Its strings and JSON belong to the manifests, apart from the two lists of paths. */
typedef struct {
    buffer options;
    buffer folders; /* each ended by a NUL */
    buffer links;   /* the same */
    buffer launch_sizes;
    string_list skipped_kernels;
    const char *link_options; /* or NULL */
    json_t *devices;          /* an array of --device values, or NULL */
    json_t *variants;         /* an object of arrays of definitions, the string "gemm", or NULL */
} file_settings;

void settings_add(file_settings *self, const rule *added);
void settings_free(file_settings *self);

#endif
