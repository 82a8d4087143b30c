#include "driver/launch_size.h"

#include "base/list.h"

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

void launch_sizes_add(buffer *set, launch_size added)
{
    buffer_add_span(set, added.kernel);
    buffer_add_text(set, added.automatic ? "=auto " : added.size[0] ? "=" : "=any");
    if (added.size[0])
        buffer_format(set, "%zu,%zu,%zu", added.size[0], added.size[1], added.size[2]);
    if (added.units)
        buffer_format(set, " units %zu", added.units);
    buffer_add_text(set, added.large ? " large" : "");
    buffer_add_text(set, added.offset ? " offset" : "");
    buffer_add_text(set, mark_words[added.mark]);
    if (added.seconds)
        buffer_format(set, " %zu", added.seconds);
    buffer_add_text(set, "\n");
}

/* What a table knows a launch size by: everything but its mark. */
typedef struct {
    digest kernel;
    size_t numbers[7];
} table_key;

static span make_key(launch_size each, table_key *key)
{
    *key = (table_key){
        digest_of(each.kernel),
        {each.size[0], each.size[1], each.size[2], each.units, each.automatic, each.large, each.offset}};
    return (span){(const char *)key, sizeof *key};
}

/* Packs a mark and its seconds into one number, which is greater for the mark that wins a merge. */
static size_t rank_of(launch_size each)
{
    return each.mark == LAUNCH_SIZE_UNMARKED ? SIZE_MAX : each.mark + each.seconds;
}

void launch_sizes_index(span set, table *index)
{
    table_key storage;
    for (launch_size each; launch_sizes_next(&set, &each);) {
        span key = make_key(each, &storage);
        size_t rank = 0;
        if (!table_get(index, key, &rank) || rank < rank_of(each))
            table_set(index, key, rank_of(each));
    }
}

bool launch_sizes_find(const table *index, launch_size *wanted)
{
    table_key storage;
    size_t rank = 0;
    bool found = table_get(index, make_key(*wanted, &storage), &rank);
    rank = rank == SIZE_MAX ? 0 : rank;
    wanted->mark = rank < LAUNCH_SIZE_FAILED ? (launch_size_mark)rank : LAUNCH_SIZE_FAILED;
    wanted->seconds = rank - wanted->mark;
    return found;
}

void launch_sizes_merge(buffer *set, span more)
{
    span parts[] = {buffer_span(set), more};
    LIST(launch_size) distinct = {0};
    table positions = {0};
    table_key storage;
    for (size_t i = 0; i < LENGTH(parts); i++)
        for (launch_size each; launch_sizes_next(&parts[i], &each);) {
            span key = make_key(each, &storage);
            size_t position = distinct.count;
            if (!table_get(&positions, key, &position) && APPEND(distinct, each))
                table_set(&positions, key, position);
            if (position < distinct.count && rank_of(distinct.items[position]) < rank_of(each))
                distinct.items[position] = each;
        }
    buffer merged = {.failed = set->failed || distinct.failed || positions.failed};
    EACH (each, distinct)
        launch_sizes_add(&merged, *each);
    LIST_FREE(distinct);
    table_free(&positions);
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
