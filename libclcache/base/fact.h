/* Facts: lines of "label<tab>value", for what is both hashed and shown to people. */
#ifndef BASE_FACT_H
#define BASE_FACT_H

#include "base/buffer.h"

/* Control characters are made visible, as octal escapes. */
void fact_add(buffer *facts, const char *label, span value);

/* Takes the next fact off the front of *rest. */
bool fact_next(span *rest, span *label, span *value);

#endif
