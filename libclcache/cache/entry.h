/* What is stored under a program's key. */
#ifndef CACHE_ENTRY_H
#define CACHE_ENTRY_H

#include "cache/key.h"
#include "driver/compiled.h"

/* Its spans are borrowed. */
typedef struct {
    binary_state state;
    uint64_t compile_nanoseconds;
    span device;       /* its name */
    span name;         /* of the first source, as its builder spelled it */
    span identity;     /* properties: the device's part of the key */
    span ingredients;  /* properties: the recipe's part */
    span names;        /* properties: the builder's file names, for the log */
    span log;          /* with neutral names */
    span note;         /* why its binary is not machine code */
    span launch_sizes; /* those that it has code for, and marked ones that it lacks */
    span kernels;      /* what queries answer for a program from source, but not for one from this binary */
    span options;      /* to build the binary with */
    span binary;
    span fallback; /* to load when the driver refuses the binary; may be empty */
} entry;

/* False for a value that is no entry, such as a setting. What store_get_front() gives may lack the fallback.
 */
bool entry_read(span value, entry *out);

/* `value` must be empty. */
void entry_write(const entry *self, buffer *value);

/* Whether it is what clCompileProgram gives, which is linked and never launched. */
bool entry_is_object(const entry *self);

/* Whether it was built for this device, with this driver and these settings. */
bool entry_is_for(const entry *self, const target *device);

/* Takes the name of the next kernel off the front of *rest, which starts as an entry's `kernels`. */
bool entry_next_kernel(span *rest, span *name);

/* An entry with the bytes that it points into. */
typedef struct {
    entry entry;
    buffer value;
    const char *origin; /* the path of its store; NULL when it is not from one */
} held_entry;

bool entry_create(held_entry *out, const recipe *from, const target *device, const compiled *made);

/* Makes `self` own a copy of `changed`, which may point into it. Its launch sizes and its state follow its
 * binary.
 */
bool entry_update(held_entry *self, entry changed);

#endif
