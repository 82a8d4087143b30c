/* Properties: lines of "label<tab>value", for what is both hashed and shown to people. */
#ifndef BASE_PROPERTY_H
#define BASE_PROPERTY_H

#include "base/buffer.h"

/* Control characters are made visible, as octal escapes. */
void property_add(buffer *properties, const char *label, span value);

/* Takes the next property off the front of *rest. */
bool property_next(span *rest, span *label, span *value);

#endif
