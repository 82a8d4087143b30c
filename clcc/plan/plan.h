/* From a command line and the manifests to the list of programs to build. */
#ifndef CLCC_PLAN_PLAN_H
#define CLCC_PLAN_PLAN_H

#include "plan/device_list.h"
#include "recipe/recipe.h"

typedef struct {
    const char *name;    /* its first file */
    const char *variant; /* empty without variants */
    buffer inputs;       /* of clcache_input */
    const char *options;
    const char *link_options;
    recipe_extras extras;
    span resolved; /* instead of the four above: a recipe as put_recipe() wrote it */
    buffer shapes;
    buffer devices; /* of const device * */
} planned;

typedef struct {
    /* Set by PLAN_OPTIONS. */
    const char *which;
    recipe_extras extras;
    buffer options; /* of const char * */
    buffer sizes;   /* of const char * */
    bool link;
    const char *link_options;

    const clcache_input *unsaved; /* stands for the file of its name */

    buffer devices;      /* of device */
    buffer programs;     /* of planned */
    buffer dependencies; /* of const char *: the manifests and folders that were read */
    buffer strings;      /* of char * */
    json_t *manifests;   /* by folder */
} plan;

#define PLAN_OPTIONS(self)                                                                     \
    DEVICE_OPTION(&(self)->which),                                                             \
        {NULL, 'I', "DIR", "search this folder for headers", .list = &(self)->extras.folders}, \
        {NULL, 'D', "NAME[=VALUE]", "define a macro", .list = &(self)->extras.defines},        \
        {"options", 0, "STRING", "options for clBuildProgram", .list = &(self)->options},      \
        {"link", 0, NULL, "compile the files one by one, and link them into one program",      \
         .flag = &(self)->link},                                                               \
    {                                                                                          \
        "link-options", 0, "STRING", "options for clLinkProgram; implies --link",              \
            .text = &(self)->link_options                                                      \
    }

#define PLAN_SIZE_OPTION(self)                                                                            \
    {                                                                                                     \
        "local-size", 0, "[KERNEL=]X[,Y[,Z]]", "finish the machine code for launches of this local size", \
            .list = &(self)->sizes                                                                        \
    }

/* Loads the devices and plans the files and folders, a list ended by NULL. Returns an exit status, having
 * said what is wrong. Free the plan either way. */
int plan_make(plan *self, char **paths, clcache *cache);
void plan_free(plan *self);

/* A copy of the text that lasts as long as the plan. */
const char *plan_keep(plan *self, span text);

/* Reads a program's files. Free the recipe after an error too. */
int planned_resolve(const planned *self, recipe *out, reason *why);

/* Reads each program's files, and visits it once for each of its devices. False when some could not be read.
 */
bool plan_each_recipe(const plan *self,
                      void (*visit)(void *user, const planned *program, const recipe *from,
                                    const target *aim),
                      void *user, reason *why);

#endif
