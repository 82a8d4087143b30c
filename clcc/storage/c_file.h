/* A bundle as a C file, which hands it to libclcache while its executable or shared library is loaded. */
#ifndef CLCC_STORAGE_C_FILE_H
#define CLCC_STORAGE_C_FILE_H

#include "base/buffer.h"

#define C_FILE_MAX_BYTES ((size_t)1 << 30)

/* The file defines `symbol`, unless it is NULL, by which a linker can be told to take it from a static
 * library. */
void c_file_add(buffer *out, span bundle, const char *symbol);

/* Whether a file that starts like this is one. */
bool c_file_starts(span start);

#endif
