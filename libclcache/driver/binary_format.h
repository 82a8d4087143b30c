/* Tells the drivers' program binaries from other files. */
#ifndef DRIVER_BINARY_FORMAT_H
#define DRIVER_BINARY_FORMAT_H

#include "base/buffer.h"

/* Returns the usual extension for a file that starts with these bytes, such as ".cubin". It is ".bin" for a
 * driver's format that has no extension of its own, and NULL if no known driver makes such a file. */
const char *binary_extension(span start);

#endif
