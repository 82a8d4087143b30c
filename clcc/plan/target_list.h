/* Turns the names given to --target into devices. A target is a kind of device that need not be present. */
#ifndef CLCC_PLAN_TARGET_LIST_H
#define CLCC_PLAN_TARGET_LIST_H

#include "driver/isa.h"
#include "plan/device_list.h"

#define TARGET_OPTION(where)                                                                              \
    {                                                                                                     \
        "target", 't', "NAME[,NAME]",                                                                     \
            "compile for these targets; add --device to compile for present devices too", .list = (where) \
    }

/* Appends the targets of `names`, each of which may be a list with commas. Returns an exit status. */
int target_list_load(const string_list *names, device_list *devices);

/* Appends one target. A CPU target is appended once for each installed PoCL, and the result is false if there
 * is none. */
bool target_list_add(const isa *set, device_list *devices);

/* Calls `visit` as clcache_gemm_programs() would for any device that runs the target, each program once. */
void target_gemm_programs(const isa *set, void (*visit)(void *user, const char *file, const char *options),
                          void *user);

#endif
