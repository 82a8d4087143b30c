/* The bundles that this process carries in its own executable and shared libraries. `clcc embed` writes each
 * as a C file. Besides entries, such a bundle holds sources by their paths. */
#ifndef CACHE_EMBEDDING_H
#define CACHE_EMBEDDING_H

#include "recipe/recipe.h"

/* Stands for a store's path. */
#define EMBEDDED_ORIGIN "the embedded kernels"

/* As store_get_front() or store_get(), from the first bundle that has the key. */
bool embedding_get(digest key, bool only_front, buffer *value, reason *why);

/* As recipe_resolve(), but an input whose path is embedded is not read from the disk. */
int embedding_resolve(const clcache_request *request, recipe *out, reason *why);

/* The key of a source. Paths that differ only by "./" and repeated slashes have the same. */
digest embedding_source_key(const char *path);

/* Gives `add` each item that a bundle needs for this source. Sources share the items of their headers. */
void embedding_write_source(const embedded_source *source, void (*add)(void *user, digest key, buffer *value),
                            void *user);

#endif
