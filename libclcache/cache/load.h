/* From entries to a program. */
#ifndef CACHE_LOAD_H
#define CACHE_LOAD_H

#include "cache/loaded.h"

/* `parts` has one for each device, and `options` is as for program_load(). `cache` is NULL for a program that
 * belongs to none. The error is CLCACHE_NOT_STORED when the code cannot be put where the driver needs it. */
int cache_load(clcache *cache, device_set devices, const load_part *parts, const char *options,
               cl_program *program, reason *why);

/* The same without a cache. When the driver refuses the binaries, it gets the fallbacks of those with one. */
int entries_load(device_set devices, const entry *entries, cl_program *program, reason *why);

/* Appends what an application gets when it asks for the entry's binary. It is of a kind that the driver
 * itself hands out, and it carries the key. `cache` may be NULL; what the driver compiles from it joins the
 * entry. */
void cache_hand_out(clcache *cache, const load_part *part, buffer *binary);

/* Finds the entry that a binary was handed out from, if it is for this device. */
bool cache_take_back(const clcache *cache, span binary, const target *device, digest *key, held_entry *out);

#endif
