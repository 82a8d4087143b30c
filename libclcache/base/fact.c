#include "base/fact.h"

void fact_add(buffer *facts, const char *label, span value)
{
    buffer_add_escaped(facts, span_of(label), NULL);
    buffer_add_text(facts, "\t");
    buffer_add_escaped(facts, value, NULL);
    buffer_add_text(facts, "\n");
}

bool fact_next(span *rest, span *label, span *value)
{
    *label = span_of("");
    if (!span_split(rest, '\n', value))
        return false;
    span_split(value, '\t', label);
    return true;
}
