#include "driver/nvidia/ptx.h"

#include <string.h>

#define MARK "// clcache sm_90a: "
#define TARGET ".target sm_90"

bool ptx_for_sm_90a(span ptx, buffer *out)
{
    if (!span_contains(ptx, "\n" MARK))
        return false;

    bool retargeted = false;
    for (span line; span_split(&ptx, '\n', &line);) {
        if (span_is(line, TARGET) || span_starts_with(line, TARGET ",")) {
            buffer_add_text(out, TARGET "a");
            line = span_from(line, strlen(TARGET));
            retargeted = true;
        }
        buffer_add_span(out, span_starts_with(line, MARK) ? span_from(line, strlen(MARK)) : line);
        buffer_add_text(out, "\n");
    }
    if (retargeted && !out->failed)
        return true;
    buffer_free(out);
    return false;
}

bool ptx_next_kernel(span *rest, span *name)
{
    for (span line; span_split(rest, '\n', &line);) {
        line = span_from(line, span_starts_with(line, ".visible ") ? strlen(".visible ") : 0);
        if (!span_starts_with(line, ".entry "))
            continue;
        line = span_from(line, strlen(".entry "));
        return span_split(&line, '(', name);
    }
    return false;
}
