/* Turns one source file and its settings into programs, one for each variant. A variant is a named list of
 * macros with which the file is built. */
#ifndef CLCC_PLAN_SOURCE_H
#define CLCC_PLAN_SOURCE_H

#include "base/list.h"
#include "plan/plan.h"

typedef struct {
    plan *plan;
    clcache *cache;
    span launch_sizes; /* from the command line */
    const char *path;
    planned_list *programs; /* where its programs go */
    bool is_only_scanned;   /* it is read only to learn what it includes, so no warning is given */

    file_rules rules;
    file_settings settings;
    input_list inputs;
    string_list folders;
    device_pointer_list devices;
    int status; /* an exit status */
} source;

/* Finds the file's settings, and the files that they link into it. */
void source_open(source *self);
void source_close(source *self);

/* Links another file into this one. That file is compiled with this one's settings, followed by its own. */
void source_link(source *self, const char *path);

void source_choose_devices(source *self, bool is_spirv);
void source_add_programs(source *from);

/* Adds a program that has launch sizes and devices, but no inputs or options yet. */
planned *source_add_bare_program(const source *from, const char *variant);

#endif
