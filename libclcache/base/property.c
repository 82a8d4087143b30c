#include "base/property.h"

void property_add(buffer *properties, const char *label, span value)
{
    buffer_add_escaped(properties, span_of(label), NULL);
    buffer_add_text(properties, "\t");
    buffer_add_escaped(properties, value, NULL);
    buffer_add_text(properties, "\n");
}

bool property_next(span *rest, span *label, span *value)
{
    *label = span_of("");
    if (!span_split(rest, '\n', value))
        return false;
    span_split(value, '\t', label);
    return true;
}
