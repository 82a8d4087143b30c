/* What one build gives to deploy: its entries and, for a program that embeds them, its sources. */
#ifndef CLCC_STORAGE_PACKAGE_H
#define CLCC_STORAGE_PACKAGE_H

#include "base/list.h"
#include "cache/cache.h"
#include "plan/depfile.h"
#include "plan/plan.h"

/* All zeros is empty. */
typedef struct {
    LIST(struct item) items;
    table keys;
    size_t entries;
} package;

/* The entry is read from the cache when the package is written. */
void package_add_entry(package *self, digest key, const planned *program, const target *aim);

/* These two return an exit status, having said what is wrong. `read` gains the files. */
int package_add_sources(package *self, const plan *work, const clcache *cache, depfile *read);
int package_write(package *self, const clcache *cache, bool with_sources, const char *path);

void package_free(package *self);

#endif
