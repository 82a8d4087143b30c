/* Text that cannot drive a terminal, whoever wrote it. */
#ifndef BASE_PRINTABLE_H
#define BASE_PRINTABLE_H

#include "base/buffer.h"

/* Appends text with every control character but the tab and the newline, and every character that reorders a
 * line, spelled as \u001b is. That spelling leaves the meaning of a JSON string as it was. */
void printable_add(buffer *out, span text);

/* How many bytes at the end of the text start a UTF-8 character and do not finish it. */
size_t printable_unfinished(span text);

#endif
