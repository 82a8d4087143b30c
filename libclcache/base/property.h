/* Lists of properties. A property is a label and a value, written as the line "label<tab>value". The same
 * text is hashed into keys and shown to users. */
#ifndef BASE_PROPERTY_H
#define BASE_PROPERTY_H

#include "base/buffer.h"

/* Appends a property. Control characters in it become octal escapes. */
void property_add(buffer *properties, const char *label, span value);

/* Removes the first property from *rest. Returns false when there is none. */
bool property_next(span *rest, span *label, span *value);

#endif
