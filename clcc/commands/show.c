/* `clcc show`: everything that is stored about some entries. */
#include "base/quantity.h"
#include "cli/properties.h"
#include "driver/identity.h"
#include "recipe/snapshot.h"
#include "storage/browse.h"

#include <stdio.h>

typedef struct {
    const char *wanted;
    json_t *rows; /* NULL for text */
    size_t count;
} search;

static void print_entry(const stored_entry *each, span log)
{
    const entry *shown = &each->entry;
    printf("%s\n  file: %.*s\n  device: %.*s\n  state: %s\n  size: %s\n  compiled in: %s\n  stored in: %s\n",
           digest_to_hex(each->key).text, SPAN_ARGS(shown->name), SPAN_ARGS(shown->device),
           stored_detail(each).text, size_text(each->size).text,
           duration_text(shown->compile_nanoseconds).text, each->origin);
    if (each->named)
        printf("  name: %.*s\n  variant: %.*s\n  digest: %s\n", SPAN_ARGS(each->named->name),
               SPAN_ARGS(each->named->variant), digest_to_hex(each->named->source).text);
    if (shown->note.size > 0)
        printf("  note: %.*s\n", SPAN_ARGS(shown->note));
    if (shown->launch_sizes.size > 0)
        puts("  launch sizes (any: size-independent code; large: 65,535 work-items or more along x or y):");
    for (span rest = shown->launch_sizes, line; span_split(&rest, '\n', &line);)
        printf("    %.*s\n", SPAN_ARGS(line));
    puts("  in the key:");
    properties_print(shown->ingredients);
    properties_print(identity_keyed_part(shown->identity));
    if (identity_checked_part(shown->identity).size > 0)
        puts("  checked at each lookup:");
    properties_print(identity_checked_part(shown->identity));
    printf("  log:%s\n", log.size > 0 ? "" : " empty");
    for (span line; span_split(&log, '\n', &line);)
        printf("    %.*s\n", SPAN_ARGS(line));
}

static void visit(void *user, const stored_entry *each)
{
    search *self = user;
    if (!span_starts_with(span_of(digest_to_hex(each->key).text), self->wanted) &&
        !span_is(each->entry.name, self->wanted) &&
        !(each->named && span_is(each->named->name, self->wanted)))
        return;
    buffer log = {0};
    snapshot_name_log_with(each->entry.names, each->entry.log, &log);
    if (self->rows) {
        json_t *row = entry_json(each);
        json_object_update_new(
            row,
            json_pack("{s:o, s:o, s:o, s:o, s:o}", "ingredients", properties_json(each->entry.ingredients),
                      "identity", properties_json(identity_keyed_part(each->entry.identity)), "checked",
                      properties_json(identity_checked_part(each->entry.identity)), "note",
                      json_text(each->entry.note), "log", json_text(buffer_span(&log))));
        json_array_append_new(self->rows, row);
    } else {
        fputs(self->count > 0 ? "\n" : "", stdout);
        print_entry(each, buffer_span(&log));
    }
    self->count++;
    buffer_free(&log);
}

static int run(const command *self, int argc, char **argv)
{
    bool json = false;
    const option options[] = {{"json", 0, NULL, "print JSON", .flag = &json}};
    char **operands = command_parse(self, argc, argv, options, LENGTH(options));
    search found = {operands[0], json ? json_array() : NULL, 0};
    int status = browse(operands + 1, visit, &found);
    if (json)
        json_print(json_pack("{s:o}", "entries", found.rows));
    if (!status && found.count == 0)
        return complain(
            EXIT_FAILED,
            "no entry has a key that starts with \"%s\", or that file name; \"clcc list\" shows them",
            found.wanted);
    if (!json && found.count > 1)
        print_total("%zu entries", found.count);
    return status;
}

const command show_command = {
    "show",
    "KEY|FILE [BUNDLE]...",
    "Show entries in full, chosen by the start of their key or by their source file",
    1,
    ANY_NUMBER,
    run};
