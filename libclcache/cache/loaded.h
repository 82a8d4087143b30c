/* A program that was loaded from binaries of driver/code.h, with the entries that it came from. */
#ifndef CACHE_LOADED_H
#define CACHE_LOADED_H

#include "base/list.h"
#include "cache/cache.h"
#include "driver/code.h"

typedef struct {
    target target; /* only what is borrowed from the driver: the id, the vendor and the library */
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

    /* Under the shared lock. */
    size_t references;    /* the application's, to the program and to its kernels */
    cl_program open_twin; /* serves the lacking kernels; made when the first is asked for */
} loaded_program;

/* An entry for one device. */
typedef struct {
    const entry *entry;
    digest key;
    const target *target; /* NULL for a program that belongs to no cache */
} load_part;

/* Seals what can be sealed, unless `opens`, and watches the rest. `options` is as for program_load(). */
int loaded_create(clcache *cache, device_set devices, const load_part *parts, const char *options, bool opens,
                  loaded_program **out, reason *why);

/* Leaves the handle to its owner. */
void loaded_free(loaded_program *self);

/* Call before a launch. Without its file, a sealed kernel aborts PoCL 3.1, and 7.1 skips it. */
void loaded_restore(const loaded_program *self, const char *kernel);

/* The program from which to create a kernel; NULL in strict mode for one that lacks code. */
cl_program loaded_program_for(loaded_program *self, const char *kernel);

/* As cache_hand_out(); false for a binary of another kind. */
bool loaded_hand_out(clcache *cache, const load_part *from, buffer *binary);

#endif
