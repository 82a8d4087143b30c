/* The targets of --target, as devices. */
#ifndef CLCC_PLAN_TARGET_LIST_H
#define CLCC_PLAN_TARGET_LIST_H

#include "driver/isa.h"
#include "plan/device_list.h"

#define TARGET_OPTION(where)                                                                               \
    {                                                                                                      \
        "target", 't', "NAME[,NAME]", "for a kind of device that need not be here, such as sm_90 or avx2", \
            .list = (where)                                                                                \
    }

/* Appends to `devices` the targets that `names` lists. Returns an exit status,
 * having said what is wrong. */
int target_list_load(const string_list *names, device_list *devices);

/* Appends one target. A CPU's is there once for each PoCL that is installed; false when that is none. */
bool target_list_add(const isa *set, device_list *devices);

/* Calls `visit` as clcache_gemm_programs() would for any device that runs the target, each program once. */
void target_gemm_programs(const isa *set, void (*visit)(void *user, const char *file, const char *options),
                          void *user);

#endif
