#include "driver/launch_size.h"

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

bool launch_size_take(span *text, char separator, size_t size[3])
{
    size[1] = size[2] = 1;
    for (size_t i = 0; take_number(text, &size[i]); i++) {
        if (i == 2 || text->size == 0 || *text->data != separator)
            return true;
        *text = span_from(*text, 1);
    }
    return false;
}

static const char *const mark_words[] = {[LAUNCH_SIZE_UNMARKED] = "",
                                         [LAUNCH_SIZE_WANTED] = " wanted",
                                         [LAUNCH_SIZE_SKIPPED] = " skipped",
                                         [LAUNCH_SIZE_FAILED] = " failed"};

bool launch_sizes_next(span *rest, launch_size *out)
{
    for (span line; span_split(rest, '\n', &line);) {
        *out = (launch_size){0};
        if (!span_split(&line, '=', &out->kernel))
            continue;
        out->automatic = take_word(&line, "auto ");
        bool is_any = !out->automatic && take_word(&line, "any");
        if ((!is_any && !launch_size_take(&line, ',', out->size)) ||
            (take_word(&line, " units ") && !take_number(&line, &out->units)))
            continue;
        out->large = take_word(&line, " large");
        out->offset = take_word(&line, " offset");
        for (size_t mark = LAUNCH_SIZE_WANTED; mark < LENGTH(mark_words); mark++)
            if (take_word(&line, mark_words[mark]))
                out->mark = (launch_size_mark)mark;
        if (out->mark == LAUNCH_SIZE_FAILED && take_word(&line, " "))
            take_number(&line, &out->seconds);
        if (line.size == 0)
            return true;
    }
    return false;
}

static void add_without_mark(buffer *out, launch_size each)
{
    buffer_format(out, "%.*s=%s", SPAN_ARGS(each.kernel),
                  each.automatic ? "auto "
                  : each.size[0] ? ""
                                 : "any");
    if (each.size[0])
        buffer_format(out, "%zu,%zu,%zu", each.size[0], each.size[1], each.size[2]);
    if (each.units)
        buffer_format(out, " units %zu", each.units);
    buffer_format(out, "%s%s", each.large ? " large" : "", each.offset ? " offset" : "");
}

void launch_sizes_add(buffer *set, launch_size added)
{
    add_without_mark(set, added);
    buffer_add_text(set, mark_words[added.mark]);
    if (added.seconds)
        buffer_format(set, " %zu", added.seconds);
    buffer_add_text(set, "\n");
}

/* A mark and its seconds as one number, which is greater for the mark that wins. */
static size_t rank_of(launch_size each)
{
    return each.mark == LAUNCH_SIZE_UNMARKED ? SIZE_MAX : each.mark + each.seconds;
}

/* Keeps the greater rank. True when the launch size is new to the table. */
static bool raise_rank(table *index, launch_size each)
{
    buffer name = {0};
    size_t rank = 0;
    add_without_mark(&name, each);
    bool is_new = !table_get(index, buffer_span(&name), &rank);
    table_set(index, buffer_span(&name), rank > rank_of(each) ? rank : rank_of(each));
    buffer_free(&name);
    return is_new;
}

void launch_sizes_index(span set, table *index)
{
    for (launch_size each; launch_sizes_next(&set, &each);)
        raise_rank(index, each);
}

bool launch_sizes_find(const table *index, launch_size *wanted)
{
    buffer name = {0};
    size_t rank = 0;
    add_without_mark(&name, *wanted);
    bool found = table_get(index, buffer_span(&name), &rank);
    rank = rank == SIZE_MAX ? 0 : rank;
    wanted->mark = rank < LAUNCH_SIZE_FAILED ? (launch_size_mark)rank : LAUNCH_SIZE_FAILED;
    wanted->seconds = rank - wanted->mark;
    buffer_free(&name);
    return found;
}

void launch_sizes_merge(buffer *set, span more)
{
    span parts[] = {buffer_span(set), more};
    table ranks = {0};
    table written = {0};
    buffer merged = {.failed = set->failed};
    for (size_t i = 0; i < LENGTH(parts); i++)
        launch_sizes_index(parts[i], &ranks);
    for (size_t i = 0; i < LENGTH(parts); i++)
        for (launch_size each; launch_sizes_next(&parts[i], &each);)
            if (raise_rank(&written, each) && launch_sizes_find(&ranks, &each))
                launch_sizes_add(&merged, each);
    merged.failed |= ranks.failed;
    table_free(&ranks);
    table_free(&written);
    buffer_free(set);
    *set = merged;
}

void launch_size_describe(launch_size each, buffer *out)
{
    buffer_format(out, "%.*s at ", SPAN_ARGS(each.kernel));
    if (each.size[0])
        buffer_format(out, "the %s size %zu,%zu,%zu%s%s", each.automatic ? "global" : "local", each.size[0],
                      each.size[1], each.size[2], each.large && !each.automatic ? " in a large grid" : "",
                      each.offset ? " with an offset" : "");
    else
        buffer_add_text(out, "any size");
}

bool launch_sizes_add_local(buffer *set, span text)
{
    launch_size added = {.kernel = span_of("*")};
    if (span_contains(text, "="))
        span_split(&text, '=', &added.kernel);
    if (added.kernel.size == 0 || span_contains(added.kernel, "\n") ||
        !launch_size_take(&text, ',', added.size) || text.size > 0)
        return false;
    launch_sizes_add(set, added);
    added.large = true;
    launch_sizes_add(set, added);
    return true;
}
