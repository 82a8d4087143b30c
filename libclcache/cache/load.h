/* Loads entries as an OpenCL program. Also hands an entry's binary to an application that asks for it, and
 * recognizes that binary when the application loads it again. */
#ifndef CACHE_LOAD_H
#define CACHE_LOAD_H

#include "cache/loaded.h"

/* `parts` has one element for each device, and `options` is as for program_load(). `cache` is NULL for a
 * program that belongs to no cache. The error is CLCACHE_NOT_STORED when the code cannot be written to the
 * folder from which the driver runs it. */
int cache_load(clcache *cache, device_set devices, const load_part *parts, const char *options,
               cl_program *program, reason *why);

/* Loads one entry for each device, without a cache. If the driver refuses the binaries, this tries again with
 * the fallback of each entry that has one. */
int entries_load(device_set devices, const entry *entries, cl_program *program, reason *why);

/* Appends the answer to an application's query for CL_PROGRAM_BINARIES. It has the format of the driver's own
 * binaries, with the entry's key added where the format allows. Unless `cache` is NULL, code that the driver
 * compiles from that binary in this process is added to the entry. */
void cache_hand_out(clcache *cache, const load_part *part, buffer *binary);

/* Finds the entry from which cache_hand_out() made a binary. Returns false unless it is for this device. */
bool cache_take_back(const clcache *cache, span binary, const device_info *device, digest *key,
                     held_entry *out);

#endif
