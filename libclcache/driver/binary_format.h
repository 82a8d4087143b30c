/* Tells the drivers' program binaries from other files. */
#ifndef DRIVER_BINARY_FORMAT_H
#define DRIVER_BINARY_FORMAT_H

#include "base/buffer.h"

/* The usual extension for a file that starts like this, such as ".cubin". It is ".bin" for a driver's format
 * that has none, and NULL for what no known driver makes. */
const char *binary_extension(span start);

#endif
