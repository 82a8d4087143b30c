/* The bundles that this process carries in its own executable and shared libraries. `clcc embed` writes each
 * as a C file. Besides entries, such a bundle holds sources by their paths. */
#ifndef CACHE_EMBEDDING_H
#define CACHE_EMBEDDING_H

#include "recipe/recipe.h"
#include "store/store.h"

/* What messages say in place of the path of an embedded bundle. */
#define EMBEDDED_ORIGIN "the embedded kernels"

/* How much of a stored value to read. The front of an entry is all of it but the fallback. */
typedef enum { VALUE_WHOLE, VALUE_FRONT } value_part;

static inline bool value_read(store *from, digest key, value_part part, buffer *value, reason *why)
{
    return (part == VALUE_FRONT ? store_get_front : store_get)(from, key, value, why);
}

/* Reads a value from the first embedded bundle that has the key. */
bool embedding_get(digest key, value_part part, buffer *value, reason *why);

/* As recipe_resolve(), but an input whose path is embedded is not read from the disk. */
int embedding_resolve(const clcache_request *request, recipe *out, reason *why);

/* Returns the key under which a bundle holds the source of this path. Paths that differ only by "./" and
 * repeated slashes have the same key. */
digest embedding_source_key(const char *path);

/* Calls `add` with each key and value that a bundle needs for this source. The text of each file is a value
 * of its own, so a header that several sources include is stored once. */
void embedding_write_source(const embedded_source *source, void (*add)(void *user, digest key, buffer *value),
                            void *user);

#endif
