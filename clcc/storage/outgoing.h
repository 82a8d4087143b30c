/* Removing private data from an item before it leaves the machine, in a bundle or for a remote. */
#ifndef CLCC_STORAGE_OUTGOING_H
#define CLCC_STORAGE_OUTGOING_H

#include "base/buffer.h"

/* Appends a stored value. For a program, it leaves out the values of environment variables and the temporary
 * path in the binary. It also drops the build log and the note, which may quote sources, paths, and options
 * from environment variables. */
void outgoing_add(buffer *out, span value);

#endif
