/* What is stored under a program's key. */
#ifndef CACHE_ENTRY_H
#define CACHE_ENTRY_H

#include "cache/key.h"
#include "driver/program.h"

/* In rising order. */
typedef enum {
    ENTRY_UNFINISHED,  /* an application stored it; `clcc build` can do better */
    ENTRY_PLAIN,       /* the driver's own binary, and nothing better is to be had */
    ENTRY_MACHINE_CODE /* nothing is left to compile, for the shapes that it lists */
} entry_state;

/* Its spans are borrowed. */
typedef struct {
    entry_state state;
    uint64_t compile_nanoseconds;
    span device;      /* its name */
    span name;        /* of the first source, as its builder spelled it */
    span identity;    /* facts: the device's part of the key */
    span ingredients; /* facts: the recipe's part */
    span names;       /* facts: the builder's file names, for the log */
    span log;         /* with neutral names */
    span note;        /* what finishing had to say */
    span shapes;
    span kernels; /* what queries answer for a program from source, but not for one from this binary */
    span options; /* to build the binary with */
    span binary;
    span fallback; /* to load when the driver refuses the binary; may be empty */
} entry;

/* False for a value that is no entry, such as a setting. What store_get_front() gives may lack the fallback.
 */
bool entry_read(span value, entry *out);

/* `value` must be empty. */
void entry_write(const entry *self, buffer *value);

/* Above 0 when `a` is the more finished, below when `b` is. */
int entry_compare(const entry *a, const entry *b);

/* Whether `clcc build` has nothing to add. The shapes come from target_shapes(). */
bool entry_is_finished(const entry *self, span shapes);

const char *entry_state_name(entry_state state);

/* An entry with the bytes that it points into. */
typedef struct {
    entry entry;
    buffer value;
    const char *origin; /* the path of its store */
} held_entry;

/* Makes the entry for a device of a compilation. `place`, unless NULL, gets where the driver keeps the code
 * that it makes for this program's launches. */
int entry_create(const recipe *from, const compilation *built, device_set devices, cl_uint index,
                 const target *device, held_entry *out, buffer *place);

/* Makes `self` own a copy of `changed`, which may point into it. Its shapes gain those of its binary. */
bool entry_update(held_entry *self, entry changed, const driver *owner);

#endif
