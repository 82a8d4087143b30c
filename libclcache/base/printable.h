/* Escaping untrusted text, so that printing it cannot send commands to a terminal. */
#ifndef BASE_PRINTABLE_H
#define BASE_PRINTABLE_H

#include "base/buffer.h"

/* Appends text, writing unsafe characters as escapes such as \u001b. Those are the control characters other
 * than tab and newline, and the characters that change the direction of text. JSON has the same escapes, so a
 * JSON string keeps its meaning. */
void printable_add(buffer *out, span text);

/* If the text ends in the middle of a UTF-8 character, returns how many of its bytes are there, and otherwise
 * 0. */
size_t printable_partial_bytes(span text);

#endif
