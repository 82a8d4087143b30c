/* A named program is stored under a name and a variant (a named list of macros), so that an application can
 * load it without its sources. It holds its own copy of the entry, and so outlives that entry's eviction.
 * load_named.c loads one. */
#ifndef CACHE_NAMED_H
#define CACHE_NAMED_H

#include "cache/entry.h"

/* The spans point into memory that it does not own. */
typedef struct {
    span name; /* empty for an entry that is found by its sources */
    span variant;
    digest source; /* its recipe's digest; zeros without a name */
    entry entry;
} named_program;

digest named_key(span name, span variant, const device_info *device);

/* Reads a stored value that is a named program or just an entry. Returns false for any other value, such as a
 * setting. */
bool program_read(span value, named_program *out);
void program_write(const named_program *self, buffer *value);

/* Merges an imported value, `offered`, with the one that the cache has under that key, which may be empty.
 * Returns false when the present value stays as it is. A present setting always stays, since it was made on
 * this machine. A name that is present with other sources comes to refer to the imported program. */
bool program_merge(span present, span offered, buffer *merged);

#endif
