/* A plan is what a command is to build: a list of programs, each with its inputs, its options and its
 * devices. planner.h makes it, from the command-line options that are declared here. */
#ifndef CLCC_PLAN_PLAN_H
#define CLCC_PLAN_PLAN_H

#include "base/list.h"
#include "cache/coverage.h"
#include "plan/settings.h"
#include "plan/target_list.h"
#include "recipe/recipe.h"

typedef struct {
    const char *name;    /* its first file */
    const char *variant; /* empty without variants */
    input_list inputs;
    const char *options;
    const char *link_options;
    recipe_extras extras;
    span resolved; /* for a recorded program, its recipe from put_recipe(), in place of the four above */
    buffer launch_sizes;
    string_list skipped_kernels; /* the kernels that get no machine code */
    device_pointer_list devices;
} planned;

typedef LIST(planned) planned_list;

typedef struct {
    /* Set by PLAN_OPTIONS. */
    const char *which;
    string_list targets;
    recipe_extras extras;
    string_list options;
    string_list sizes;
    bool link;
    const char *link_options;

    const clcache_input *unsaved; /* text that is read in place of the file of the same name */
    bool needs_no_device;         /* plan a program even if there is no device for it */

    device_list devices;
    planned_list programs;
    string_list dependencies; /* the manifests and folders that were read */
    buffer left_out;          /* for the end of a count: "; left out 2 headers", or empty */
    LIST(char *) strings;     /* what plan_keep() has copied */
    manifest_tree manifests;
} plan;

// clang-format off
#define COMPILER_OPTION(self, start, placeholder, text)                                                 \
    {NULL, 0, placeholder, text, .list = &(self)->options, .prefix = (start)}

#define PLAN_OPTIONS(self)                                                                              \
    DEVICE_OPTION(&(self)->which),                                                                      \
    TARGET_OPTION(&(self)->targets),                                                                    \
    {NULL, 'I', "DIR", "search this folder for headers", .list = &(self)->extras.folders},              \
    {NULL, 'D', "NAME[=VALUE]", "define a macro", .list = &(self)->extras.defines,                      \
     .in_order = &(self)->options},                                                                     \
    COMPILER_OPTION(self, "-cl-", "OPTION", "an option of the OpenCL compiler, such as -cl-std=CL2.0"), \
    COMPILER_OPTION(self, "-W", "WARNING", "a warning option of the compiler, such as -Werror"),        \
    COMPILER_OPTION(self, "-w", NULL, "suppress the compiler's warnings"),                              \
    COMPILER_OPTION(self, "-g", NULL, "have the compiler add debugging information"),                   \
    {"options", 0, "STRING", "pass these options to clBuildProgram", .list = &(self)->options},         \
    {"link", 0, NULL, "compile the files one by one, and link them into one program",                   \
     .flag = &(self)->link},                                                                            \
    {"link-options", 0, "STRING", "options for clLinkProgram; implies --link", .text = &(self)->link_options}

#define PLAN_SIZE_OPTION(self)                                                                          \
    {"local-size", 0, "[KERNEL=]X[,Y[,Z]]", "also compile faster code for this local size, on PoCL",    \
     .list = &(self)->sizes}
// clang-format on

void planned_list_free(planned_list *programs);
void plan_free(plan *self);

/* Returns a copy of the text that lasts as long as the plan. */
const char *plan_keep(plan *self, span text);

/* Returns what an entry must have code for, to be complete for this program. The result points into
 * `launch_sizes`, which the caller frees. */
need planned_need(const planned *self, const device_info *info, buffer *launch_sizes);

/* Reads a program's files. Free the recipe after an error too. */
int planned_resolve(const planned *self, recipe *out, reason *why);

/* Reads each program's files, and visits the program once for each of its devices. Returns false if the files
 * of any program could not be read. */
bool plan_each_recipe(const plan *self,
                      void (*visit)(void *user, const planned *program, const recipe *from,
                                    const device_info *info),
                      void *user, reason *why);

#endif
