/* The record of a program that was loaded from PoCL binaries (driver/code.h), with the entries that it came
 * from.
 *
 * A program is loaded in one of two forms. An open program has its bitcode, so PoCL compiles each new launch
 * size. A sealed program has none, so PoCL never compiles and runs the size-independent code instead. If a
 * sealed program has kernels without such code, they are created from a second, open copy of the program. */
#ifndef CACHE_LOADED_H
#define CACHE_LOADED_H

#include "base/list.h"
#include "cache/cache.h"
#include "driver/code.h"

/* One device's part of the program. */
typedef struct {
    device_info device_info; /* only its id, vendor and library are set, and it needs no freeing */
    digest key;
    held_entry held;
    code_form form;
    placed_code placed;
} loaded_part;

typedef struct {
    cl_program handle;
    clcache *cache; /* may be NULL */
    cl_context context;
    const driver *driver;
    LIST(loaded_part) parts;
    table lacking; /* the names of the kernels that a sealed part has no size-independent code for */

    /* These are guarded by the shared lock. */
    size_t references;    /* the application's, to the program and to its kernels */
    cl_program open_copy; /* provides the lacking kernels; made when the first is asked for */
} loaded_program;

/* An entry to load for one device. */
typedef struct {
    const entry *entry;
    digest key;
    const device_info *device_info; /* NULL for a program that belongs to no cache */
} load_part;

/* Loads the program. Each part is sealed if it can be, unless `must_be_open`, and each open part is watched
 * (watch.h). `options` is as for program_load(). */
int loaded_create(clcache *cache, device_set devices, const load_part *parts, const char *options,
                  bool must_be_open, loaded_program **out, reason *why);

/* Frees the record, which may be NULL. It does not release `handle`. */
void loaded_free(loaded_program *self);

/* Writes a sealed kernel's code to the driver's folder again if it was removed. Call this before a launch:
 * without that file PoCL 3.1 aborts, and PoCL 7.1 skips the launch. */
void loaded_restore(const loaded_program *self, const char *kernel);

/* Returns the program from which to create a kernel: `handle`, or the open copy for a kernel without code.
 * Returns NULL for such a kernel in strict mode, or if the copy cannot be loaded. */
cl_program loaded_program_for(loaded_program *self, const char *kernel);

/* Does the work of cache_hand_out() for a PoCL binary. Returns false for a binary of another kind. */
bool loaded_hand_out(clcache *cache, const load_part *from, buffer *binary);

#endif
