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

/* Loads an entry for each device: their binaries, or when the driver refuses that, the fallbacks of those
 * that have one. */
int entries_load(device_set devices, const entry *entries, cl_program *program);

#endif
