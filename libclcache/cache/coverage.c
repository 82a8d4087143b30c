#include "cache/coverage.h"

#include "driver/code.h"

#include <string.h>

enum { MOST_NAMES = 4, LONGEST_NAME = 120 };

void name_list_add(name_list *self, span name)
{
    if (self->count++ < MOST_NAMES)
        buffer_format(&self->text, "%s%.*s", self->count > 1 ? ", " : "",
                      name.size < LONGEST_NAME ? (int)name.size : LONGEST_NAME, name.data);
}

const char *name_list_finish(name_list *self)
{
    if (self->count > MOST_NAMES)
        buffer_format(&self->text, " and %zu more", self->count - MOST_NAMES);
    return buffer_text(&self->text);
}

/* Adds to the names a kernel that has no size-independent code. Returns true when a mark in the entry says
 * why it has none. */
static bool add_lacking(name_list *names, span kernel, const table *marks, bool *timed_out)
{
    launch_size any_size = {.kernel = kernel};
    launch_sizes_find(marks, &any_size);
    buffer text = {0};
    buffer_add_span(&text, kernel);
    if (any_size.seconds > 0)
        buffer_format(&text, " (not compiled within %zu s)", any_size.seconds);
    else if (any_size.mark >= LAUNCH_SIZE_SKIPPED)
        buffer_add_text(&text,
                        any_size.mark == LAUNCH_SIZE_SKIPPED ? " (in skip_kernels)" : " (failed to compile)");
    name_list_add(names, buffer_span(&text));
    buffer_free(&text);
    *timed_out |= any_size.seconds > 0;
    return any_size.mark >= LAUNCH_SIZE_SKIPPED;
}

static entry_kind judge_kernels(const entry *self, const code_kernel_list *kernels, reason *words)
{
    name_list names = {0};
    table marks = {0};
    bool all_excused = true;
    bool timed_out = false;
    EACH (kernel, *kernels) {
        if (!kernel->has_size_independent_code && names.count == 0)
            launch_sizes_index(self->launch_sizes, &marks);
        if (!kernel->has_size_independent_code)
            all_excused &= add_lacking(&names, kernel->name, &marks, &timed_out);
    }
    if (names.count > 0)
        reason_set(words, "partial: no size-independent code for %s; %s", name_list_finish(&names),
                   self->state == BINARY_DRIVERS_OWN ? "clcc cannot make that for this device"
                   : !all_excused                    ? "\"clcc finish\" adds it"
                   : timed_out                       ? "a longer --timeout for \"clcc finish\" adds it"
                                                     : "\"clcc build\" adds it");
    buffer_free(&names.text);
    table_free(&marks);
    return names.count == 0 ? ENTRY_COMPLETE : all_excused ? ENTRY_NEARLY_COMPLETE : ENTRY_PARTIAL;
}

entry_kind entry_judge(const entry *self, reason *words)
{
    reason_set(words, "complete%s",
               drivers_compile_at_load(self->identity)
                   ? ", but this driver compiles its binaries at each load"
                   : "");
    if (entry_is_object(self))
        return ENTRY_COMPLETE;
    code_kernel_list kernels = {0};
    entry_kind kind = ENTRY_COMPLETE;
    const char *why = NULL;
    if (code_list(self->binary, &kernels, NULL))
        kind = judge_kernels(self, &kernels, words);
    else if (!(why = drivers_why_compiles(self->binary)) && self->state == BINARY_PARTIAL)
        why = "the driver compiles it further when it is loaded";
    LIST_FREE(kernels);
    if (!why)
        return kind;
    span way_out = self->state == BINARY_PARTIAL ? span_of("\"clcc finish\" makes machine code") : self->note;
    return fail(words, ENTRY_PARTIAL, "partial: %s%s%.*s", why, way_out.size > 0 ? "; " : "",
                SPAN_ARGS(way_out));
}

const char *entry_kind_name(const entry *self)
{
    return entry_judge(self, NULL) == ENTRY_COMPLETE ? "complete" : "partial";
}

void need_add_launch_sizes(const device_info *device, span launch_sizes, buffer *set)
{
    cl_uint units = 0;
    if (!device->driver->compile_kernel || launch_sizes.size == 0)
        return;
    clGetDeviceInfo(device->id, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof units, &units, NULL);
    for (launch_size each; launch_sizes_next(&launch_sizes, &each);) {
        each.units = each.automatic ? units : 0;
        launch_sizes_add(set, each);
    }
}

typedef struct {
    code_kernel_list kernels;
    table positions; /* of the kernels, by name */
    table held;      /* the launch sizes that the binary has code for */
    table marks;     /* those that the entry lists */
    table asked;     /* those of the need */
    buffer missing;
} missing_search;

/* Adds a launch size to the missing ones, unless it has code, the need skips its kernel, or the kernel
 * requires another local size. */
static void want(missing_search *self, const code_kernel *kernel, launch_size each)
{
    launch_size any_size = {.kernel = kernel->name};
    bool is_skipped = launch_sizes_find(&self->asked, &any_size) && any_size.mark == LAUNCH_SIZE_SKIPPED;
    bool can_launch = !kernel->required[0] || !each.size[0] ||
                      (!each.automatic && memcmp(kernel->required, each.size, sizeof each.size) == 0);
    each.kernel = kernel->name;
    if (is_skipped || !can_launch || launch_sizes_find(&self->held, &each))
        return;
    /* A binary holds only local sizes. The entry's own list says which automatic launch sizes they serve. */
    bool is_listed = launch_sizes_find(&self->marks, &each);
    if (!each.automatic || !is_listed || each.mark != LAUNCH_SIZE_UNMARKED)
        launch_sizes_add(&self->missing, each);
}

/* Calls want() for each launch size of the set that has this mark. */
static void want_all(missing_search *self, span launch_sizes, launch_size_mark mark)
{
    size_t position = 0;
    for (launch_size each; launch_sizes_next(&launch_sizes, &each);) {
        if (each.mark == mark && span_is(each.kernel, "*"))
            EACH (kernel, self->kernels)
                want(self, kernel, each);
        else if (each.mark == mark && table_get(&self->positions, each.kernel, &position))
            want(self, self->kernels.items + position, each);
    }
}

static void list_missing(const entry *self, need wanted, bool with_specializations, buffer *missing)
{
    missing_search found = {0};
    buffer held = {0};
    if (code_list(self->binary, &found.kernels, &held)) {
        for (size_t i = 0; i < found.kernels.count; i++)
            table_set(&found.positions, found.kernels.items[i].name, i);
        launch_sizes_index(buffer_span(&held), &found.held);
        launch_sizes_index(self->launch_sizes, &found.marks);
        launch_sizes_index(wanted.launch_sizes, &found.asked);
        want_all(&found, span_of(wanted.complete ? "*=any\n" : ""), LAUNCH_SIZE_UNMARKED);
        want_all(&found, wanted.launch_sizes, LAUNCH_SIZE_UNMARKED);
        EACH (kernel, found.kernels)
            for (int large = 0; with_specializations && kernel->required[0] && large < 2; large++)
                want(&found, kernel,
                     (launch_size){.size = {kernel->required[0], kernel->required[1], kernel->required[2]},
                                   .large = large});
        want_all(&found, with_specializations ? self->launch_sizes : span_of(""), LAUNCH_SIZE_WANTED);
        launch_sizes_merge(missing, buffer_span(&found.missing));
    }
    buffer_free(&held);
    LIST_FREE(found.kernels);
    buffer_free(&found.missing);
    table_free(&found.positions);
    table_free(&found.held);
    table_free(&found.marks);
    table_free(&found.asked);
}

void entry_list_missing(const entry *self, need wanted, buffer *missing)
{
    list_missing(self, wanted, wanted.complete, missing);
}

bool entry_meets(const entry *self, need wanted, reason *why)
{
    reason words;
    entry_kind kind = entry_judge(self, &words);
    buffer missing = {0};
    if (wanted.launch_sizes.size > 0 || kind != ENTRY_COMPLETE)
        list_missing(self, wanted, false, &missing);
    span rest = buffer_span(&missing);
    launch_size first;
    bool lacks_code = launch_sizes_next(&rest, &first);
    bool meets = !lacks_code && (!wanted.complete || kind != ENTRY_PARTIAL);
    buffer described = {0};
    if (lacks_code && first.size[0]) {
        launch_size_describe(first, &described);
        if (first.seconds > 0)
            buffer_format(&described, " (not compiled within %zu s)", first.seconds);
        reason_set(&words, "%s; it has no faster code for %s", words.text, buffer_text(&described));
    }
    if (!meets)
        reason_set(why, "%s", words.text);
    buffer_free(&described);
    buffer_free(&missing);
    return meets;
}
