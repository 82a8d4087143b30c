#include "cli/properties.h"

#include <stdio.h>

void properties_print(span properties)
{
    for (span label, value; property_next(&properties, &label, &value);)
        printf("    %.*s:%s%.*s\n", SPAN_ARGS(label), value.size > 0 ? " " : "", SPAN_ARGS(value));
}

json_t *properties_json(span properties)
{
    json_t *rows = json_array();
    for (span label, value; property_next(&properties, &label, &value);)
        json_array_append_new(rows,
                              json_pack("{s:o, s:o}", "label", json_text(label), "value", json_text(value)));
    return rows;
}
