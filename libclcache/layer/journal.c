#include "layer/journal.h"

#include "base/fact.h"
#include "base/file.h"
#include "layer/layer.h"

#include <stdio.h>
#include <stdlib.h>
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

static shape_bits bits_of(shape each)
{
    return (shape_bits){
        {each.size[0], each.size[1], each.size[2], 4U * each.automatic + 2U * each.large + each.offset}};
}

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

static void note_launch(cl_kernel handle, shape launched)
{
    const known_kernel *kernel = kernel_find(handle);
    stand_in *served = kernel ? kernel->program->served : NULL;
    if (!served || !served->note.text[0] || !is_new(served, kernel, bits_of(launched), launched.automatic))
        return;
    buffer line = {0};
    launched.kernel = buffer_span(&kernel->name);
    shapes_add(&line, launched);
    if (!line.failed)
        note_shape(served, buffer_span(&line));
    buffer_free(&line);
}

/* Hashes of launches that were just noted. Two that share one would only leave a shape unlearnt. */
static _Atomic uint64_t recent[256];

/* 0 for a launch of nothing. */
static inline uint64_t hash_launch(cl_kernel kernel, cl_uint dimensions, const size_t *offset,
                                   const size_t *global, const size_t *local)
{
    const uint64_t odd = 0x9E3779B97F4A7C15U;
    shape launched;
    if (!global || dimensions > 3 || !shape_of_launch(dimensions, offset, global, local, &launched))
        return 0;
    shape_bits bits = bits_of(launched);
    uint64_t hash =
        ((uintptr_t)kernel * odd + atomic_load_explicit(&kernels_created, memory_order_relaxed)) * odd;
    for (size_t i = 0; i < LENGTH(bits.numbers); i++)
        hash = (hash + bits.numbers[i]) * odd;
    return hash;
}

static cl_int CL_API_CALL enqueue_and_note(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                                           const size_t *offset, const size_t *global, const size_t *local,
                                           cl_uint num_events, const cl_event *waits, cl_event *event)
{
    cl_int error = below.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, num_events,
                                                waits, event);
    shape launched;
    if (!error && shape_of_launch(dimensions, offset, global, local, &launched)) {
        uint64_t hash = hash_launch(kernel, dimensions, offset, global, local);
        atomic_store_explicit(&recent[hash >> 56], hash, memory_order_relaxed);
        note_launch(kernel, launched);
    }
    return error;
}

/* A launch can take as little as 2 microseconds. A repeated one gets no lock, and a jump to the driver: even
 * a return through here showed in the benchmark. */
static cl_int CL_API_CALL enqueue_range(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                                        const size_t *offset, const size_t *global, const size_t *local,
                                        cl_uint num_events, const cl_event *waits, cl_event *event)
{
    uint64_t hash = hash_launch(kernel, dimensions, offset, global, local);
    bool is_known = hash == 0 || atomic_load_explicit(&recent[hash >> 56], memory_order_relaxed) == hash;
    return (is_known ? below.clEnqueueNDRangeKernel : enqueue_and_note)(
        queue, kernel, dimensions, offset, global, local, num_events, waits, event);
}

static cl_int CL_API_CALL enqueue_task(cl_command_queue queue, cl_kernel kernel, cl_uint num_events,
                                       const cl_event *waits, cl_event *event)
{
    cl_int error = below.clEnqueueTask(queue, kernel, num_events, waits, event);
    if (!error)
        note_launch(kernel, (shape){.size = {1, 1, 1}});
    return error;
}

void intercept_launches(cl_icd_dispatch *calls)
{
    calls->clEnqueueNDRangeKernel = enqueue_range;
    calls->clEnqueueTask = enqueue_task;
}
