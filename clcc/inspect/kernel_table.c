#include "inspect/kernel_table.h"

#include "cache/load.h"
#include "cli/terminal.h"
#include "inspect/disassembly.h"

#include <stdlib.h>
#include <string.h>

static const struct {
    const char *key;
    const char *title;
} columns[NUM_FIGURES] = {
    [FIGURE_REGISTERS] = {"registers", "Registers"},
    [FIGURE_SPILL_BYTES] = {"spill_bytes", "Spills"},
    [FIGURE_LOCAL_BYTES] = {"local_bytes", "Local"},
    [FIGURE_PRIVATE_BYTES] = {"private_bytes", "Private"},
    [FIGURE_CODE_BYTES] = {"code_bytes", "Code"},
    [FIGURE_MAX_WORK_GROUP] = {"max_work_group", "Work-group"},
};

static void ask_driver(const entry *program, const device_info *present, kernel_report_list *kernels,
                       buffer *names)
{
    cl_context context = clCreateContext(NULL, 1, &present->id, NULL, NULL, NULL);
    cl_program loaded = NULL;
    reason why;
    if (context && entries_load(device_alone(context, present), program, &loaded, &why) == 0 && loaded) {
        inspect_program(loaded, present, kernels, names);
        clReleaseProgram(loaded);
    }
    if (context)
        clReleaseContext(context);
}

static json_t *listing_of(kernel_table *self, const kernel_report *kernel, span device_name)
{
    buffer listing = {0};
    reason why;
    json_t *text = disassemble(kernel, &listing, &why) ? json_text(buffer_span(&listing)) : json_null();
    buffer_free(&listing);
    if (json_is_null(text)) {
        reason_set(&why, "cannot disassemble for %.*s: %s", SPAN_ARGS(device_name), why.text);
        if (strcmp(why.text, self->reported.text) != 0)
            self->status = complain(EXIT_UNAVAILABLE, "%s", why.text);
        self->reported = why;
    }
    return text;
}

static int by_name(const void *a, const void *b)
{
    span first = ((const kernel_report *)a)->name;
    span second = ((const kernel_report *)b)->name;
    int order = memcmp(first.data, second.data, first.size < second.size ? first.size : second.size);
    return order ? order : (first.size > second.size) - (first.size < second.size);
}

bool kernel_table_add(kernel_table *self, const entry *program, span variant, const device_info *present)
{
    kernel_report_list kernels = {0};
    buffer names = {0};
    inspect_binary(program->binary, &kernels);
    if (present && !entry_is_object(program))
        ask_driver(program, present, &kernels, &names);
    for (span rest = kernels.count > 0 ? span_of("") : program->kernels, name;
         entry_next_kernel(&rest, &name);)
        kernel_report_add(&kernels, name);
    must(kernels.failed ? NULL : self);
    bool has_kernels = kernels.count > 0;
    if (has_kernels)
        SORT(kernels, by_name);
    EACH (kernel, kernels) {
        json_t *row =
            must(json_pack("{s:o, s:o, s:o, s:o, s:o}", "file", json_text(program->name), "variant",
                           json_text(variant), "options", json_text(span_trim(program->options, " ")), "name",
                           json_text(kernel->name), "device", json_text(program->device)));
        for (size_t i = 0; i < NUM_FIGURES; i++)
            json_object_set_new(row, columns[i].key,
                                kernel->figures[i] < 0 ? json_null() : json_integer(kernel->figures[i]));
        if (self->disassembles)
            json_object_set_new(row, "disassembly", listing_of(self, kernel, program->device));
        json_array_append_new(self->rows, row);
    }
    LIST_FREE(kernels);
    buffer_free(&names);
    return has_kernels;
}

static bool share_heading(const json_t *a, const json_t *b)
{
    static const char *const keys[] = {"file", "variant", "options", "device"};
    bool same = a && b;
    for (size_t i = 0; same && i < LENGTH(keys); i++)
        same = json_equal(json_object_get(a, keys[i]), json_object_get(b, keys[i]));
    return same;
}

enum { COLUMN_WIDTH = 11, MAX_NAME_WIDTH = 48 };

static void print_heading(const json_t *row, int name_width)
{
    const char *detail = json_text_at(row, *json_text_at(row, "variant") ? "variant" : "options");
    print_styled(stdout, BOLD, "%s%s%s%s on %s", json_text_at(row, "file"), *detail ? " [" : "", detail,
                 *detail ? "]" : "", json_text_at(row, "device"));
    printf("\n  %-*s", name_width, "Kernel");
    for (size_t i = 0; i < NUM_FIGURES; i++)
        printf("%*s", COLUMN_WIDTH, columns[i].title);
    putchar('\n');
}

/* Returns whether the kernel spills registers. */
static bool print_row(const json_t *row, int name_width)
{
    printf("  %-*s", name_width, json_text_at(row, "name"));
    for (size_t i = 0; i < NUM_FIGURES; i++) {
        const json_t *number = json_object_get(row, columns[i].key);
        if (json_is_null(number))
            printf("%*s", COLUMN_WIDTH, "-");
        else
            printf("%*lld", COLUMN_WIDTH, (long long)json_integer_value(number));
    }
    bool spills = json_integer_value(json_object_get(row, columns[FIGURE_SPILL_BYTES].key)) > 0;
    if (spills)
        print_styled(stdout, RED, "  spills");
    putchar('\n');
    return spills;
}

static void print_text(const json_t *rows)
{
    size_t count = json_array_size(rows);
    size_t name_width = strlen("Kernel");
    for (size_t i = 0; i < count; i++) {
        size_t size = strlen(json_text_at(json_array_get(rows, i), "name"));
        name_width = size > name_width && size <= MAX_NAME_WIDTH ? size : name_width;
    }
    size_t spilling = 0;
    for (size_t i = 0; i < count; i++) {
        const json_t *row = json_array_get(rows, i);
        if (!share_heading(row, json_array_get(rows, i - 1))) {
            fputs(i > 0 ? "\n" : "", stdout);
            print_heading(row, (int)name_width);
        }
        spilling += print_row(row, (int)name_width);
    }
    for (size_t i = 0; i < count; i++) {
        const json_t *row = json_array_get(rows, i);
        if (!json_text_at(row, "disassembly"))
            continue;
        putchar('\n');
        print_styled(stdout, BOLD, "%s of %s on %s", json_text_at(row, "name"), json_text_at(row, "file"),
                     json_text_at(row, "device"));
        printf("\n%s", json_text_at(row, "disassembly"));
    }
    if (spilling > 0)
        print_total("%zu of %zu kernel%s spill%s registers to memory", spilling, count, plural(count),
                    spilling == 1 ? "s" : "");
}

void kernel_table_print(kernel_table *self, bool as_json)
{
    if (as_json) {
        json_print(json_pack("{s:o}", "kernels", self->rows));
    } else {
        print_text(self->rows);
        json_decref(self->rows);
    }
    self->rows = NULL;
}
