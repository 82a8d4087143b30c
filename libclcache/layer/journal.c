#include "layer/journal.h"

#include "base/fact.h"
#include "base/file.h"
#include "layer/layer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Each launch that leaves the local size to the driver costs a worker a trial, and some applications never
 * launch the same global size twice. */
enum { MAX_AUTOMATIC_SHAPES = 64 };

static buffer folder;
static buffer events;

bool journal_open(void)
{
    if (folder.size == 0) {
        buffer_add_text(&folder, secure_getenv(JOURNAL_VARIABLE));
        if (folder.size > 0)
            buffer_format(&events, "%s/" JOURNAL_EVENTS, buffer_text(&folder));
    }
    return events.size > 0;
}

void journal_note(const char *event, span value)
{
    buffer line = {0};
    fact_add(&line, event, value);
    if (events.size > 0 && !line.failed)
        file_append(buffer_text(&events), buffer_span(&line));
    buffer_free(&line);
}

static digest_hex save(buffer content)
{
    digest_hex name = digest_to_hex(digest_of(buffer_span(&content)));
    buffer path = {0};
    buffer_format(&path, "%s/%s", buffer_text(&folder), name.text);
    bool saved = !content.failed && !path.failed &&
                 (access(path.data, F_OK) == 0 || !file_replace(path.data, buffer_span(&content), 0600));
    buffer_free(&path);
    buffer_free(&content);
    return saved ? name : (digest_hex){""};
}

bool journal_save(stand_in *self)
{
    if (events.size == 0)
        return false;
    buffer variables = {0};
    for (char **variable = environ; variable && *variable; variable++)
        if (journal_keeps(*variable))
            put_span(&variables, span_of(*variable));
    self->environment = save(variables);
    buffer content = {0};
    put_recipe(&content, &self->recipe, false);
    self->note = save(content);
    if (!self->environment.text[0])
        self->note = self->environment;
    return self->note.text[0];
}

static void note_lack(const stand_in *self, const lookup *each)
{
    char text[3 * sizeof(digest_hex)];
    snprintf(text, sizeof text, "%s %s %s", self->note.text, digest_to_hex(each->target.digest).text,
             self->environment.text);
    journal_note(EVENT_LACKS, span_of(text));
}

void journal_outcome(const stand_in *self, bool succeeded, uint64_t nanoseconds)
{
    bool is_kept = succeeded && self->note.text[0];
    if (is_kept)
        journal_note(EVENT_BUILT, span_of(self->note.text));
    EACH (lookup, each, self->build.lookups) {
        const entry *found = &each->held.entry;
        bool is_hit = each->outcome == CLCACHE_HIT;
        char saved[24];
        snprintf(saved, sizeof saved, "%llu",
                 found->compile_nanoseconds > nanoseconds ? found->compile_nanoseconds - nanoseconds : 0ULL);
        if (each->outcome == CLCACHE_BYPASS)
            journal_note(EVENT_BYPASS, span_of(each->why.text));
        else
            journal_note(is_hit ? EVENT_HIT : EVENT_MISS, span_of(is_hit ? saved : ""));
        if (is_kept && (!is_hit || found->state == ENTRY_UNFINISHED))
            note_lack(self, each);
    }
}

static void note_shape(const stand_in *self, span shape_line)
{
    buffer text = {0};
    buffer_format(&text, "%s %.*s", self->note.text, (int)shape_line.size - 1, shape_line.data);
    journal_note(EVENT_LAUNCH, buffer_span(&text));
    EACH (lookup, each, self->build.lookups) {
        buffer_truncate(&text, 0);
        target_shapes(&each->target, shape_line, &text);
        if (each->outcome == CLCACHE_HIT && !entry_is_finished(&each->held.entry, buffer_span(&text)))
            note_lack(self, each);
    }
    buffer_free(&text);
}

/* A shape without its kernel, as bytes to compare. */
typedef struct {
    size_t numbers[4];
} shape_bits;

static bool is_new(stand_in *self, const known_kernel *kernel, shape_bits bits, bool is_automatic)
{
    const struct {
        digest kernel;
        shape_bits bits;
    } key = {digest_of(buffer_span(&kernel->name)), bits};
    span bytes = {(const char *)&key, sizeof key};
    size_t automatic = 0;
    handles_lock();
    bool fresh = !table_get(&self->launches, bytes, NULL);
    if (fresh && is_automatic) {
        table_get(&self->launches, buffer_span(&kernel->name), &automatic);
        table_set(&self->launches, buffer_span(&kernel->name), automatic + 1);
        fresh = automatic < MAX_AUTOMATIC_SHAPES;
    }
    if (fresh)
        table_set(&self->launches, bytes, 0);
    handles_unlock();
    return fresh;
}

/* A launch can take as little as 4 microseconds, so one that this thread has just seen costs no lock or hash.
 */
static bool is_recent(cl_kernel handle, shape_bits bits)
{
    static _Thread_local struct seen {
        cl_kernel handle;
        size_t era;
        shape_bits bits;
    } recent[31];
    struct seen now = {handle, atomic_load_explicit(&kernels_created, memory_order_relaxed), bits};
    struct seen *slot = &recent[(uintptr_t)handle % LENGTH(recent)];
    if (memcmp(slot, &now, sizeof now) == 0)
        return true;
    *slot = now;
    return false;
}

static void note_launch(cl_kernel handle, cl_uint dimensions, const size_t *offset, const size_t *global,
                        const size_t *local)
{
    shape launched;
    if (!global || !shape_of_launch(dimensions, offset, global, local, &launched))
        return;
    shape_bits bits = {{launched.size[0], launched.size[1], launched.size[2],
                        4U * launched.automatic + 2U * launched.large + launched.offset}};
    const known_kernel *kernel = is_recent(handle, bits) ? NULL : kernel_find(handle);
    stand_in *served = kernel ? kernel->program->served : NULL;
    if (!served || !served->note.text[0] || !is_new(served, kernel, bits, launched.automatic))
        return;
    buffer line = {0};
    launched.kernel = buffer_span(&kernel->name);
    shapes_add(&line, launched);
    if (!line.failed)
        note_shape(served, buffer_span(&line));
    buffer_free(&line);
}

static cl_int CL_API_CALL enqueue_range(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                                        const size_t *offset, const size_t *global, const size_t *local,
                                        cl_uint num_events, const cl_event *waits, cl_event *event)
{
    cl_int error = below.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, num_events,
                                                waits, event);
    if (!error)
        note_launch(kernel, dimensions, offset, global, local);
    return error;
}

static cl_int CL_API_CALL enqueue_task(cl_command_queue queue, cl_kernel kernel, cl_uint num_events,
                                       const cl_event *waits, cl_event *event)
{
    const size_t one = 1;
    cl_int error = below.clEnqueueTask(queue, kernel, num_events, waits, event);
    if (!error)
        note_launch(kernel, 1, NULL, &one, &one);
    return error;
}

void intercept_launches(cl_icd_dispatch *calls)
{
    calls->clEnqueueNDRangeKernel = enqueue_range;
    calls->clEnqueueTask = enqueue_task;
}
