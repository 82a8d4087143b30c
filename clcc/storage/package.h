/* Collecting what `clcc embed` writes. A package is the entries of one build, the settings that they need,
 * and the sources for an application that embeds them. */
#ifndef CLCC_STORAGE_PACKAGE_H
#define CLCC_STORAGE_PACKAGE_H

#include "base/list.h"
#include "cache/cache.h"
#include "plan/depfile.h"
#include "plan/plan.h"

/* A zeroed package is empty. */
typedef struct {
    LIST(struct item) items;
    table keys;
    size_t entries; /* how many of the items are entries */
} package;

/* Adds an entry by its key. Its value is read from the cache when the package is written. */
void package_add_entry(package *self, digest key, const planned *program, const device_info *aim);

/* Adds the sources and headers of a plan's programs, and lists their paths in `read`. Prints any error, and
 * returns an exit status. */
int package_add_sources(package *self, const plan *work, const clcache *cache, depfile *read);

/* Writes the package as a bundle. Prints any error, and returns an exit status. */
int package_write(package *self, const clcache *cache, bool with_sources, const char *path);

void package_free(package *self);

#endif
