#include "cache/complete.h"

#include "driver/code.h"

#include <string.h>

/* One kernel for one launch size, which is what one worker does at a time. */
typedef struct {
    launch_size launch_size;
    call_status status;
    compiled result;
} unit;

typedef struct {
    const entry *entry;
    pool *workers;
    const device_info *device;
    LIST(unit) units;
    buffer marks; /* launch sizes to merge into the entry's */
    reason *note;
} completion;

/* Lists the launch sizes to compile. One that has already timed out with a limit at least as long as
 * `seconds` is left out. */
static void list_work(const entry *self, need wanted, size_t seconds, buffer *work)
{
    buffer missing = {0};
    entry_list_missing(self, wanted, &missing);
    span rest = buffer_span(&missing);
    for (launch_size each; launch_sizes_next(&rest, &each);) {
        bool is_hopeless = each.seconds >= seconds;
        each.mark = LAUNCH_SIZE_UNMARKED;
        each.seconds = 0;
        if (!is_hopeless)
            launch_sizes_add(work, each);
    }
    buffer_free(&missing);
}

/* Adds a "skipped" mark for each kernel that the need leaves out, unless the entry has code or a mark for
 * it. */
static void list_skipped(const entry *self, need wanted, buffer *marks)
{
    table asked = {0};
    table known = {0};
    launch_sizes_index(wanted.launch_sizes, &asked);
    launch_sizes_index(self->launch_sizes, &known);
    span rest = self->state == BINARY_PARTIAL ? self->kernels : span_of("");
    for (span name; entry_next_kernel(&rest, &name);) {
        launch_size skipped = {.kernel = name};
        if (launch_sizes_find(&asked, &skipped) && skipped.mark == LAUNCH_SIZE_SKIPPED &&
            !launch_sizes_find(&known, &(launch_size){.kernel = name}))
            launch_sizes_add(marks, skipped);
    }
    table_free(&asked);
    table_free(&known);
}

bool complete_has_work(const entry *self, need wanted, size_t seconds)
{
    if (!wanted.complete && wanted.launch_sizes.size == 0)
        return false;
    buffer work = {0};
    list_work(self, wanted, seconds, &work);
    if (wanted.launch_sizes.size > 0)
        list_skipped(self, wanted, &work);
    bool has_work = work.size > 0;
    buffer_free(&work);
    return has_work;
}

static call_status call(const completion *self, message_kind kind, span binary, span launch_sizes,
                        compiled *out)
{
    buffer body = {0};
    put_binary_job(&body, (binary_job){self->entry->options, binary, launch_sizes});
    call_status status = pool_call(self->workers, self->device, kind, &body, out);
    buffer_free(&body);
    return status;
}

/* Replaces each automatic launch size, which leaves the local size to the driver, with the one that the
 * driver picks. `pairs` gets two lines for each: the automatic launch size, and then its replacement. */
static void choose_local_sizes(completion *self, buffer *work, buffer *pairs)
{
    buffer automatic = {0};
    buffer fixed = {0};
    span rest = buffer_span(work);
    for (launch_size each; launch_sizes_next(&rest, &each);)
        launch_sizes_add(each.automatic ? &automatic : &fixed, each);
    compiled chosen = {0};
    if (automatic.size > 0)
        call(self, MESSAGE_CHOOSE_LOCAL_SIZES, span_of(""), buffer_span(&automatic), &chosen);
    if (chosen.error)
        reason_set(self->note, "%s", chosen.note.text);
    span answers = chosen.error ? span_of("") : buffer_span(&chosen.binary);
    rest = buffer_span(&automatic);
    for (launch_size asked, answer;
         launch_sizes_next(&rest, &asked) && launch_sizes_next(&answers, &answer);) {
        launch_sizes_add(pairs, asked);
        launch_sizes_add(pairs, answer);
        launch_sizes_add(&fixed, answer);
    }
    buffer_truncate(work, 0);
    list_work(self->entry, (need){false, buffer_span(&fixed)}, pool_seconds(self->workers), work);
    compiled_free(&chosen);
    buffer_free(&automatic);
    buffer_free(&fixed);
}

static void compile_unit(void *user, size_t index)
{
    const completion *self = user;
    unit *job = self->units.items + index;
    buffer part = {0};
    buffer line = {0};
    if (!pool_is_cancelled(self->workers))
        code_cut(self->entry->binary, job->launch_size.kernel, &part);
    launch_sizes_add(&line, job->launch_size);
    job->status = call(self, MESSAGE_KERNEL, buffer_span(&part), buffer_span(&line), &job->result);
    buffer_free(&part);
    buffer_free(&line);
}

static span last_line(span text)
{
    while (text.size > 0 && text.data[text.size - 1] == '\n')
        text.size--;
    const char *end_of_earlier = memrchr(text.data, '\n', text.size);
    return end_of_earlier ? span_from(text, (size_t)(end_of_earlier + 1 - text.data)) : text;
}

/* Marks a launch size that timed out, and a kernel whose size-independent code failed. When nothing at all
 * compiled, the machine is more likely at fault than the kernel, so only a time-out is remembered. */
static void mark_failure(completion *self, const unit *failed, bool others_compiled)
{
    launch_size marked = failed->launch_size;
    bool is_of_kernel = failed->status == CALL_CRASHED || failed->status == CALL_ANSWERED;
    if (failed->status == CALL_TIMED_OUT)
        marked.seconds = pool_seconds(self->workers);
    if (marked.seconds > 0 || (is_of_kernel && others_compiled && !marked.size[0])) {
        marked.mark = LAUNCH_SIZE_FAILED;
        launch_sizes_add(&self->marks, marked);
    }
    if (self->note->text[0])
        return;
    buffer described = {0};
    launch_size_describe(failed->launch_size, &described);
    span printed = last_line(buffer_span(&failed->result.log));
    reason_set(self->note, "cannot compile %s: %s%s%.*s", buffer_text(&described), failed->result.note.text,
               printed.size > 0 ? "; it said: " : "", SPAN_ARGS(printed));
    buffer_free(&described);
}

/* Lists an automatic launch size in the entry once the binary has code for the local size that was picked for
 * it. */
static void mark_served(completion *self, span binary, span pairs)
{
    code_kernel_list kernels = {0};
    buffer launch_sizes = {0};
    table held = {0};
    if (pairs.size > 0 && code_list(binary, &kernels, &launch_sizes))
        launch_sizes_index(buffer_span(&launch_sizes), &held);
    for (launch_size asked, answer; launch_sizes_next(&pairs, &asked) && launch_sizes_next(&pairs, &answer);)
        if (launch_sizes_find(&held, &answer))
            launch_sizes_add(&self->marks, asked);
    LIST_FREE(kernels);
    buffer_free(&launch_sizes);
    table_free(&held);
}

static bool take_results(completion *self, held_entry *held, span pairs)
{
    span_list parts = {0};
    buffer binary = {0};
    buffer launch_sizes = {0};
    EACH (each, self->units)
        if (!each->result.error)
            APPEND(parts, (span){each->result.binary.data, each->result.binary.size});
    EACH (each, self->units)
        if (each->result.error)
            mark_failure(self, each, parts.count > 0);
    entry changed = held->entry;
    bool gained = code_merge(changed.binary, parts.items, parts.count, &binary);
    changed.binary = gained ? buffer_span(&binary) : changed.binary;
    mark_served(self, changed.binary, pairs);
    buffer_add_span(&launch_sizes, changed.launch_sizes);
    launch_sizes_merge(&launch_sizes, buffer_span(&self->marks));
    gained |= !span_equal(buffer_span(&launch_sizes), changed.launch_sizes);
    changed.launch_sizes = buffer_span(&launch_sizes);
    gained = gained && entry_update(held, changed);
    LIST_FREE(parts);
    buffer_free(&binary);
    buffer_free(&launch_sizes);
    return gained;
}

bool complete_entry(held_entry *self, pool *workers, const device_info *device, need wanted, reason *note)
{
    completion state = {&self->entry, workers, device, .note = note};
    buffer work = {0};
    buffer pairs = {0};
    list_skipped(&self->entry, wanted, &state.marks);
    list_work(&self->entry, wanted, pool_seconds(workers), &work);
    choose_local_sizes(&state, &work, &pairs);
    span rest = buffer_span(&work);
    for (launch_size each; launch_sizes_next(&rest, &each);)
        APPEND(state.units, (unit){.launch_size = each});
    pool_each(workers, state.units.count, compile_unit, &state);
    bool changed = take_results(&state, self, buffer_span(&pairs));
    EACH (each, state.units)
        compiled_free(&each->result);
    LIST_FREE(state.units);
    buffer_free(&state.marks);
    buffer_free(&work);
    buffer_free(&pairs);
    return changed;
}
