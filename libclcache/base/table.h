/* A hash table from byte strings to numbers. It keeps only each key's digest. */
#ifndef BASE_TABLE_H
#define BASE_TABLE_H

#include "base/digest.h"

/* All zeros is empty. Running out of memory sets `failed`. */
typedef struct {
    struct table_slot *slots;
    size_t capacity;
    size_t count;
    bool failed;
} table;

/* `value` may be NULL. */
bool table_get(const table *map, span key, size_t *value);
void table_set(table *map, span key, size_t value);
void table_free(table *map);

#endif
