#include "base/quantity.h"
#include "storage/browse.h"

#include <stdio.h>

static void add_row(void *rows, const stored_entry *each)
{
    json_array_append_new(rows, entry_json(each));
}

static void print_row(void *user, const stored_entry *each)
{
    (void)user;
    const entry *shown = &each->entry;
    printf("%.12s  %-13s  %9s  %.*s%s%.*s  on %.*s", digest_to_hex(each->key).text,
           entry_state_name(shown->state), size_text(each->size).text, SPAN_ARGS(shown->name),
           shown->options.size > 0 ? " " : "", SPAN_ARGS(shown->options), SPAN_ARGS(shown->device));
    if (each->named)
        printf("  as %.*s [%.*s]", SPAN_ARGS(each->named->name), SPAN_ARGS(each->named->variant));
    putchar('\n');
}

static int run(const command *self, int argc, char **argv)
{
    bool json = false;
    const option options[] = {{"json", 0, NULL, "print JSON", .flag = &json}};
    char **bundles = command_parse(self, argc, argv, options, LENGTH(options));
    if (!json)
        return browse(bundles, print_row, NULL);
    json_t *rows = json_array();
    int status = browse(bundles, add_row, rows);
    json_print(json_pack("{s:o}", "entries", rows));
    return status;
}

const command list_command = {"list", "[BUNDLE]...", "List the entries of the cache, or of bundles",
                              0,      ANY_NUMBER,    run};
