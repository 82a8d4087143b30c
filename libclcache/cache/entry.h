/* An entry is what is stored under a program's key: its binary for one kind of device, and what is needed to
 * load it, describe it and answer queries about it. docs/format.md gives the layout.
 *
 * Properties are lines of a label and a value (base/property.h). Neutral names are placeholders for file
 * names (recipe/snapshot.h), so that a log is right wherever its sources lie. */
#ifndef CACHE_ENTRY_H
#define CACHE_ENTRY_H

#include "cache/key.h"
#include "driver/compiled.h"

/* The spans point into memory that the entry does not own. */
typedef struct {
    binary_state state;
    uint64_t compile_nanoseconds;
    span device;       /* the device's name */
    span name;         /* of the first source, as it was given to the build that made the entry */
    span identity;     /* properties: the device's part of the key */
    span ingredients;  /* properties: the recipe's part */
    span names;        /* properties: that build's file names, for showing the log */
    span log;          /* the build log, with neutral names */
    span note;         /* why its binary is not machine code */
    span launch_sizes; /* those that it has code for, and with a mark those that it lacks */
    span kernels;      /* the answers to kernel queries that a binary loses (driver/answers.h) */
    span options;      /* to give to clBuildProgram() with the binary */
    span binary;
    span fallback; /* a second binary, such as PTX, for when the driver refuses the first; may be empty */
} entry;

/* Points `out` into a stored value. Returns false for a value that is not an entry, such as a setting. A
 * value from store_get_front() is accepted, and gives an empty fallback. */
bool entry_read(span value, entry *out);

/* Writes the stored form into `value`, which must be empty. */
void entry_write(const entry *self, buffer *value);

/* Whether it holds a compiled object from clCompileProgram(), which is linked and never launched. */
bool entry_is_object(const entry *self);

/* Whether it was built for this device, with this driver and these settings. */
bool entry_is_for(const entry *self, const device_info *device);

/* Takes the name of the next kernel off the front of *rest, which starts as an entry's `kernels`. */
bool entry_next_kernel(span *rest, span *name);

/* An entry together with the bytes that it points into. Freeing `value` frees all of it. */
typedef struct {
    entry entry;
    buffer value;
    const char *origin; /* the path of its store; NULL when it is not from one */
} held_entry;

/* Makes an entry from the result of a compilation. Returns false for lack of memory. */
bool entry_create(held_entry *out, const recipe *from, const device_info *device, const compiled *made);

/* Replaces `self` with a copy of `changed`, which may point into it. The state and the launch sizes are
 * brought up to date with the binary. Returns false for lack of memory, and leaves `self` as it was. */
bool entry_update(held_entry *self, entry changed);

#endif
