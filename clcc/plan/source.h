/* From one file and its settings to its programs: one for each variant. */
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
    bool is_trial;          /* it is read only to learn what it includes, so nothing is said about it */

    file_rules rules;
    file_settings settings;
    input_list inputs;
    string_list folders;
    device_pointer_list devices;
    int status; /* an exit status; what is wrong has been said */
} source;

/* Finds the file's settings, and the files that they link into it. */
void source_open(source *self);
void source_close(source *self);

/* The linked file is compiled with this file's settings, and then its own. */
void source_link(source *self, const char *path);

void source_choose_devices(source *self, bool is_spirv);
void source_add_programs(source *from);

/* Adds a program that has launch sizes and devices, but no inputs or options yet. */
planned *source_add_bare_program(const source *from, const char *variant);

#endif
