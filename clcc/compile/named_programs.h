/* What --name and --named add to a build: copies of its entries that clcache_load_named() finds. */
#ifndef CLCC_COMPILE_NAMED_PROGRAMS_H
#define CLCC_COMPILE_NAMED_PROGRAMS_H

#include "cache/cache.h"
#include "plan/plan.h"

typedef struct {
    const char *name;
    const char *variant;
    bool after_files;
} naming;

// clang-format off
#define NAMING_OPTIONS(self)                                                                               \
    {"name", 0, "NAME", "also keep the program under this name, to ship without its source",               \
     .text = &(self)->name},                                                                               \
    {"named", 0, NULL, "the same for each file, under its name less folder and extension",                 \
     .flag = &(self)->after_files},                                                                        \
    {"variant", 0, "NAME", "with those, the variant of a file that has none in clcc.json",                 \
     .text = &(self)->variant}
// clang-format on

/* Before and after the build. Both return an exit status, having said what is wrong. */
int naming_check(const naming *self, const plan *work);
int naming_store(const naming *self, const plan *work, clcache *cache);

#endif
