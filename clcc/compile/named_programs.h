/* What --name and --named add to a build. A named program is a copy of an entry that clcache_load_named()
 * finds by its name, so that it can ship without its source. */
#ifndef CLCC_COMPILE_NAMED_PROGRAMS_H
#define CLCC_COMPILE_NAMED_PROGRAMS_H

#include "cache/cache.h"
#include "plan/plan.h"

typedef struct {
    const char *name;
    const char *variant;
    bool uses_file_names;
} naming;

// clang-format off
#define NAMING_OPTIONS(self)                                                                  \
    {"name", 0, "NAME", "also store the result as a named program with this name",            \
     .text = &(self)->name},                                                                  \
    {"named", 0, NULL, "also store each file as a named program: dir/blur.cl as \"blur\"",    \
     .flag = &(self)->uses_file_names},                                                       \
    {"variant", 0, "NAME", "the variant of a named program whose file has none in clcc.json", \
     .text = &(self)->variant}
// clang-format on

/* Call the first before the build, and the second after it. Both return an exit status. */
int naming_check(const naming *self, const plan *work);
int naming_store(const naming *self, const plan *work, clcache *cache);

#endif
