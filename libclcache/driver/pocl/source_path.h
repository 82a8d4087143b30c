/* Hides a private path in PoCL's binaries. PoCL compiles a temporary copy of each source, and the bitcode
 * keeps that file's path. Nothing reads the path, but it reveals the value of POCL_CACHE_DIR, HOME or
 * TMPDIR. */
#ifndef DRIVER_POCL_SOURCE_PATH_H
#define DRIVER_POCL_SOURCE_PATH_H

#include "base/buffer.h"

/* Overwrites the folder in each such path. Leaves another driver's binary as it is. */
void pocl_mask_source_paths(char *binary, size_t size);

#endif
