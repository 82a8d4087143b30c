/* The list of programs to build, and the options that describe it. */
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
    span resolved; /* instead of the four above: a recipe as put_recipe() wrote it */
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

    const clcache_input *unsaved; /* stands for the file of its name */
    bool needs_no_device;         /* a program is planned even if no device is there for it */

    device_list devices;
    planned_list programs;
    string_list dependencies; /* the manifests and folders that were read */
    buffer left_out;          /* for the end of a count: "; left out 2 headers", or empty */
    LIST(char *) strings;
    manifest_tree manifests;
} plan;

// clang-format off
#define COMPILER_OPTION(self, start, placeholder, text) \
    {NULL, 0, placeholder, text, .list = &(self)->options, .prefix = (start)}

#define PLAN_OPTIONS(self)                                                                                 \
    DEVICE_OPTION(&(self)->which),                                                                         \
    TARGET_OPTION(&(self)->targets),                                                                       \
    {NULL, 'I', "DIR", "search this folder for headers", .list = &(self)->extras.folders},                 \
    {NULL, 'D', "NAME[=VALUE]", "define a macro", .list = &(self)->extras.defines},                        \
    COMPILER_OPTION(self, "-cl-", "OPTION", "an option of the OpenCL compiler, such as -cl-std=CL2.0"),    \
    COMPILER_OPTION(self, "-W", "WARNING", "a warning option of the compiler, such as -Werror"),           \
    COMPILER_OPTION(self, "-w", NULL, "have the compiler give no warnings"),                               \
    COMPILER_OPTION(self, "-g", NULL, "have the compiler add debugging information"),                      \
    {"options", 0, "STRING", "any options for clBuildProgram", .list = &(self)->options},                  \
    {"link", 0, NULL, "compile the files one by one, and link them into one program",                      \
     .flag = &(self)->link},                                                                               \
    {"link-options", 0, "STRING", "options for clLinkProgram; implies --link", .text = &(self)->link_options}

#define PLAN_SIZE_OPTION(self)                                                                             \
    {"local-size", 0, "[KERNEL=]X[,Y[,Z]]", "also compile faster code for launches of this local size",    \
     .list = &(self)->sizes}
// clang-format on

void planned_list_free(planned_list *programs);
void plan_free(plan *self);

/* A copy of the text that lasts as long as the plan. */
const char *plan_keep(plan *self, span text);

/* What a complete entry for the program must hold. It points into `launch_sizes`, which the caller frees. */
need planned_need(const planned *self, const target *aim, buffer *launch_sizes);

/* Reads a program's files. Free the recipe after an error too. */
int planned_resolve(const planned *self, recipe *out, reason *why);

/* Reads each program's files, and visits it once for each of its devices. False when some could not be read.
 */
bool plan_each_recipe(const plan *self,
                      void (*visit)(void *user, const planned *program, const recipe *from,
                                    const target *aim),
                      void *user, reason *why);

#endif
