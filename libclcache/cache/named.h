/* Programs that are found by a name and a variant, where their sources are not. Each holds a copy of its
 * entry, so that it outlives that entry's eviction. */
#ifndef CACHE_NAMED_H
#define CACHE_NAMED_H

#include "cache/entry.h"

/* Its spans are borrowed. */
typedef struct {
    span name; /* empty for an entry that is found by its sources */
    span variant;
    digest source; /* its recipe's digest; zeros without a name */
    entry entry;
} named_program;

digest named_key(span name, span variant, const target *device);

/* For stored programs of both kinds. False for any other value, such as a setting. */
bool program_read(span value, named_program *out);
void program_write(const named_program *self, buffer *value);

/* Merges two stored values of one key, of which the present one may be empty. False when that one stays as it
 * is. A setting stays, since it was made on this machine. When a name is present for other sources, it comes
 * to refer to the offered program. */
bool program_merge(span present, span offered, buffer *merged);

#endif
