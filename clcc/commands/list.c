/* `clcc list`: one line for each entry of the cache or of bundles, or for each program of recordings. */
#include "base/quantity.h"
#include "storage/browse.h"

#include <stdio.h>

static void add_row(void *rows, const stored_entry *each)
{
    json_array_append_new(rows, entry_json(each));
}

enum { NAMED_KERNELS = 4 };

typedef struct {
    size_t count;
    uint64_t size;
} total;

/* A source that an application passed as a string has no file name, so it is shown with its kernels'
 * names. */
static void print_kernels(const stored_entry *each)
{
    span_list names = {0};
    stored_kernels(each, &names);
    size_t count = names.count;
    for (size_t i = 0; i < count && i < NAMED_KERNELS; i++)
        printf("%s%.*s", i == 0 ? " (" : ", ", SPAN_ARGS(names.items[i]));
    if (count > NAMED_KERNELS)
        printf(" and %zu more", count - NAMED_KERNELS);
    fputs(count > 0 ? ")" : "", stdout);
    LIST_FREE(names);
}

static void print_row(void *user, const stored_entry *each)
{
    total *sum = user;
    sum->count++;
    sum->size += each->size;
    const entry *shown = &each->entry;
    printf("%.12s  %-8s  %9s  %.*s", digest_to_hex(each->key).text, stored_state(each),
           size_text(each->size).text, SPAN_ARGS(shown->name));
    if (span_starts_with(shown->name, "<source>"))
        print_kernels(each);
    if (shown->options.size > 0)
        printf(" %.*s", SPAN_ARGS(shown->options));
    if (!each->is_recorded)
        printf("  on %.*s", SPAN_ARGS(shown->device));
    if (each->named)
        printf("  as %.*s [%.*s]", SPAN_ARGS(each->named->name), SPAN_ARGS(each->named->variant));
    putchar('\n');
}

static int print_rows(char **files)
{
    total sum = {0};
    int status = browse(files, print_row, &sum);
    if (!status || sum.count > 0)
        print_total("%zu %s, %s", sum.count, entry_noun(sum.count), size_text(sum.size).text);
    return status;
}

static int run(const command *self, int argc, char **argv)
{
    bool json = false;
    const option options[] = {{"json", 0, NULL, "print JSON", .flag = &json}};
    char **bundles = command_parse(self, argc, argv, options, LENGTH(options));
    if (!json)
        return print_rows(bundles);
    json_t *rows = json_array();
    int status = browse(bundles, add_row, rows);
    json_print(json_pack("{s:o}", "entries", rows));
    return status;
}

const command list_command = {"list",
                              "[BUNDLE|RECORDING]...",
                              "List the entries of the cache, or of bundles and recordings",
                              0,
                              ANY_NUMBER,
                              run};
