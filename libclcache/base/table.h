/* A hash table from byte strings to numbers. It stores only the digest of each key, so the keys need not
 * outlive a call and cannot be listed. */
#ifndef BASE_TABLE_H
#define BASE_TABLE_H

#include "base/digest.h"

/* A zeroed table is empty. Running out of memory sets `failed`. */
typedef struct {
    struct table_slot *slots;
    size_t capacity;
    size_t count;
    bool failed;
} table;

/* Returns whether the key is present, and if so sets *value. `value` may be NULL. */
bool table_get(const table *map, span key, size_t *value);
void table_set(table *map, span key, size_t value);
void table_free(table *map);

#endif
