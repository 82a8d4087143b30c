#include "driver/shape.h"

#include <stdint.h>
#include <string.h>

static bool take_word(span *text, const char *word)
{
    bool found = span_starts_with(*text, word);
    if (found)
        *text = span_from(*text, strlen(word));
    return found;
}

static bool take_number(span *text, size_t *value)
{
    for (*value = 0; text->size > 0 && *text->data >= '0' && *text->data <= '9';
         *text = span_from(*text, 1)) {
        if (*value > SIZE_MAX / 100)
            return false;
        *value = *value * 10 + (size_t)(*text->data - '0');
    }
    return *value > 0;
}

bool shape_take_size(span *text, char separator, size_t size[3])
{
    size[1] = size[2] = 1;
    for (size_t i = 0; take_number(text, &size[i]); i++) {
        if (i == 2 || text->size == 0 || *text->data != separator)
            return true;
        *text = span_from(*text, 1);
    }
    return false;
}

bool shapes_next(span *rest, shape *out)
{
    for (span line; span_split(rest, '\n', &line);) {
        *out = (shape){0};
        if (!span_split(&line, '=', &out->kernel))
            continue;
        out->automatic = take_word(&line, "auto ");
        if (!shape_take_size(&line, ',', out->size) ||
            (take_word(&line, " units ") && !take_number(&line, &out->units)))
            continue;
        out->large = take_word(&line, " large");
        out->offset = take_word(&line, " offset");
        if (line.size == 0)
            return true;
    }
    return false;
}

static void add_line(buffer *out, shape each)
{
    buffer_format(out, "%.*s=%s%zu,%zu,%zu", SPAN_ARGS(each.kernel), each.automatic ? "auto " : "",
                  each.size[0], each.size[1], each.size[2]);
    if (each.units)
        buffer_format(out, " units %zu", each.units);
    buffer_format(out, "%s%s\n", each.large ? " large" : "", each.offset ? " offset" : "");
}

static bool has_shape(span set, shape wanted)
{
    buffer line = {0};
    buffer_add_text(&line, "\n");
    add_line(&line, wanted);
    bool found = !line.failed && (span_starts_with(set, line.data + 1) || span_contains(set, line.data));
    buffer_free(&line);
    return found;
}

void shapes_add(buffer *set, shape added)
{
    if (!has_shape(buffer_span(set), added))
        add_line(set, added);
}

void shapes_merge(buffer *set, span more)
{
    for (shape each; shapes_next(&more, &each);)
        shapes_add(set, each);
}

bool shapes_cover(span set, span wanted)
{
    for (shape each; shapes_next(&wanted, &each);) {
        shape for_all = each;
        for_all.kernel = span_of("*");
        if (!has_shape(set, each) && !has_shape(set, for_all))
            return false;
    }
    return true;
}

size_t shapes_count(span set)
{
    size_t count = 0;
    for (shape each; shapes_next(&set, &each);)
        count++;
    return count;
}

bool shapes_add_local_size(buffer *set, span text)
{
    shape added = {.kernel = span_of("*")};
    if (span_contains(text, "="))
        span_split(&text, '=', &added.kernel);
    if (added.kernel.size == 0 || span_contains(added.kernel, "\n") ||
        !shape_take_size(&text, ',', added.size) || text.size > 0)
        return false;
    shapes_add(set, added);
    added.large = true;
    shapes_add(set, added);
    return true;
}
