/* A manifest (a clcc.json file) as it is held in memory. It is a list of rules, each of which gives settings
 * to the files that it matches. */
#ifndef CLCC_PLAN_MANIFEST_RULES_H
#define CLCC_PLAN_MANIFEST_RULES_H

#include "base/list.h"
#include "cli/command.h"
#include "plan/patterns.h"

#define MANIFEST_NAME "clcc.json"
enum { MANIFEST_MAX_VARIANTS = 65536, MAX_FOLDER_DEPTH = 200 };

/* The settings of a manifest's top level, or of one key of its "files". */
typedef struct {
    struct manifest *owner;
    const char *key; /* NULL for the top level */
    json_t *settings;

    /* Kept for the warnings about settings that do nothing. */
    bool is_used;
    bool was_warned_of;
} rule;

typedef struct manifest {
    buffer folder; /* empty, or ends with a slash */
    buffer path;
    json_t *json;
    rule top;
    LIST(rule) rules; /* one for each key of "files" */
    pattern_set keys; /* those keys, with the same indexes as `rules` */
    table linked;     /* the files that some rule links into another, as path_add_tidy() spells them */
    bool is_root;     /* the manifests above it do not apply */
    bool unskips;     /* a rule may bring back a file that is in a skipped folder */
    bool was_walked;  /* the build went through its whole folder */
} manifest;

#endif
