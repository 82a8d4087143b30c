#include "cli/facts.h"

#include <stdio.h>

void facts_print(span facts)
{
    for (span label, value; fact_next(&facts, &label, &value);)
        printf("    %.*s:%s%.*s\n", SPAN_ARGS(label), value.size > 0 ? " " : "", SPAN_ARGS(value));
}

json_t *facts_json(span facts)
{
    json_t *rows = json_array();
    for (span label, value; fact_next(&facts, &label, &value);)
        json_array_append_new(rows,
                              json_pack("{s:o, s:o}", "label", json_text(label), "value", json_text(value)));
    return rows;
}
