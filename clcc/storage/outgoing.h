/* What of a stored item may leave the machine, in a bundle or for a remote. */
#ifndef CLCC_STORAGE_OUTGOING_H
#define CLCC_STORAGE_OUTGOING_H

#include "base/buffer.h"

/* Appends a stored value. Of a program it leaves out the variables' values, the temporary path in its binary,
 * and the log and the note, which quote sources, options that variables add, and paths. */
void outgoing_add(buffer *out, span value);

#endif
