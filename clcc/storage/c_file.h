/* Writing a bundle as a C file. The file registers the bundle with libclcache for as long as the executable
 * or shared library that contains it is loaded. */
#ifndef CLCC_STORAGE_C_FILE_H
#define CLCC_STORAGE_C_FILE_H

#include "base/buffer.h"

#define C_FILE_MAX_BYTES ((size_t)1 << 30)

/* Appends the file's text. Unless `symbol` is NULL, the file defines a variable of that name, which lets a
 * linker be told to take the file out of a static library. */
void c_file_add(buffer *out, span bundle, const char *symbol);

/* Whether a file that starts with these bytes was written by c_file_add(). */
bool c_file_starts(span start);

#endif
