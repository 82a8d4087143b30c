#include "driver/program.h"

#include "base/clock.h"
#include "recipe/snapshot.h"

#include <stdlib.h>

typedef struct {
    device_set devices;
    const recipe *from;
    const snapshot *files; /* NULL for an uncached build */
    buffer *logs;
    snapshot_verdict *verdict;
    const cl_program *objects;
} attempt;

device_set device_alone(cl_context context, const device_info *device)
{
    return (device_set){context, 1, &device->id, device->driver};
}

static cl_program mark_as_ours(cl_program program)
{
    if (program && getenv("OPENCL_LAYERS"))
        clGetProgramInfo(program, CL_PROGRAM_NUM_DEVICES, PROGRAM_IS_OURS, NULL, &(size_t){0});
    return program;
}

static void add_logs(const attempt *self, cl_program program, size_t unit)
{
    for (cl_uint i = 0; program && i < self->devices.count; i++) {
        buffer log = {0};
        size_t size = 0;
        cl_device_id device = self->devices.ids[i];
        clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
        char *room = size > 0 ? buffer_extend(&log, size) : NULL;
        bool read = room && !clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, size, room, NULL);
        if (read && self->files)
            snapshot_clean_log(self->files, self->from, unit, self->devices.driver->source_alias, room,
                               &self->logs[i], self->verdict);
        else if (read)
            buffer_add_text(&self->logs[i], room);
        buffer_free(&log);
    }
}

/* PoCL 3.1 gives argument info for a program whose options are NULL, but not for one whose options are an
 * empty string. To keep the two apart, "" stands for NULL here, and a single space stands for options that
 * the application gave and of which nothing is left. */
static const char *options_of(const recipe *from, const buffer *options)
{
    return options->size == 0 && from->has_options ? " " : buffer_text(options);
}

static const char *null_if_empty(const char *options)
{
    return *options ? options : NULL;
}

cl_program program_from_text(cl_context context, span text, int *error)
{
    return mark_as_ours(clCreateProgramWithSource(context, 1, &text.data, &text.size, error));
}

static cl_program from_spirv(const attempt *self, span module, int *error)
{
    for (cl_uint i = 0; i < self->devices.count; i++) {
        if (!device_takes_spirv(self->devices.ids[i])) {
            buffer_add_text(&self->logs[i], "error: this device does not take SPIR-V\n");
            *error = CLCACHE_UNSUPPORTED;
            return NULL;
        }
    }
    return mark_as_ours(clCreateProgramWithIL(self->devices.context, module.data, module.size, error));
}

static cl_program create_unit(const attempt *self, size_t index, int *error)
{
    const recipe_unit *unit = self->from->units.items + index;
    if (unit->is_spirv)
        return from_spirv(self, buffer_span(&unit->files.items[0].text), error);
    if (!self->files)
        return program_from_text(self->devices.context, buffer_span(&unit->uncached_source), error);
    buffer source = {0};
    snapshot_source(self->files, index, &source);
    *error = CL_OUT_OF_HOST_MEMORY;
    cl_program program =
        source.failed ? NULL : program_from_text(self->devices.context, buffer_span(&source), error);
    buffer_free(&source);
    return program;
}

static void release_all(cl_program_list *programs)
{
    EACH (program, *programs)
        if (*program)
            clReleaseProgram(*program);
    LIST_FREE(*programs);
}

int program_compile_object(device_set devices, cl_program program, const char *options,
                           const clcache_input *headers, size_t num_headers)
{
    cl_program_list programs = {0};
    string_list names = {0};
    int error = 0;
    for (size_t i = 0; !error && i < num_headers; i++) {
        const clcache_input *header = &headers[i];
        cl_program *slot = PUSH(programs);
        if (slot && APPEND(names, header->name))
            *slot = program_from_text(devices.context, (span){header->data, header->size}, &error);
        else
            error = CL_OUT_OF_HOST_MEMORY;
    }
    if (!error)
        error = clCompileProgram(program, devices.count, devices.ids, options, (cl_uint)programs.count,
                                 programs.items, names.items, NULL, NULL);
    release_all(&programs);
    LIST_FREE(names);
    return error;
}

static int compile_unit(const attempt *self, size_t index, recipe_kind kind, cl_program *program)
{
    const recipe_unit *unit = self->from->units.items + index;
    const char *options =
        null_if_empty(options_of(self->from, self->files ? &unit->options : &unit->uncached_options));
    /* A snapshot includes the request's in-memory headers. An uncached build must pass them to the driver. */
    size_t num_headers = self->files ? 0 : self->from->num_headers;
    int error = 0;
    *program = create_unit(self, index, &error);
    if (error)
        return error;
    error = kind == RECIPE_BUILD
                ? clBuildProgram(*program, self->devices.count, self->devices.ids, options, NULL, NULL)
                : program_compile_object(self->devices, *program, options, self->from->headers, num_headers);
    add_logs(self, *program, index);
    return error;
}

static int compile_and_link(const attempt *self, cl_program *program)
{
    cl_program_list objects = {0};
    int error = 0;
    /* The loop goes on after a failure, so that one build shows the errors of every file. */
    for (size_t i = 0; i < self->from->units.count; i++) {
        cl_program *object = PUSH(objects);
        int failure = CL_OUT_OF_HOST_MEMORY;
        if (object && self->objects && self->objects[i])
            failure = clRetainProgram(*object = self->objects[i]);
        else if (object)
            failure = compile_unit(self, i, RECIPE_COMPILE, object);
        error = error ? error : failure;
    }
    if (!error) {
        *program = clLinkProgram(self->devices.context, self->devices.count, self->devices.ids,
                                 null_if_empty(options_of(self->from, &self->from->link_options)),
                                 (cl_uint)objects.count, objects.items, NULL, NULL, &error);
        add_logs(self, *program, 0);
    }
    release_all(&objects);
    return error;
}

static int run_attempt(const attempt *self, cl_program *program)
{
    recipe_kind kind = self->from->kind;
    bool links = kind == RECIPE_LINK || (kind == RECIPE_BUILD && !self->files && self->from->num_headers > 0);
    *program = NULL;
    int error = links ? compile_and_link(self, program) : compile_unit(self, 0, kind, program);
    if (error && *program) {
        clReleaseProgram(*program);
        *program = NULL;
    }
    return error;
}

static int compile_snapshot(attempt self, compilation *out)
{
    snapshot_verdict *verdict = self.verdict;
    snapshot files;
    int error = CL_BUILD_PROGRAM_FAILURE;
    *verdict = SNAPSHOT_LACKED_ANSWER;
    if (snapshot_write(self.from, &files, &out->uncertain)) {
        self.files = &files;
        *verdict = SNAPSHOT_SUFFICED;
        error = run_attempt(&self, &out->program);
        if (!error)
            *verdict = SNAPSHOT_SUFFICED;
        if (*verdict == SNAPSHOT_LACKED_HEADER)
            reason_set(&out->uncertain, "a header is not on the search path");
        if (*verdict == SNAPSHOT_LACKED_ANSWER)
            reason_set(&out->uncertain, "an #include could not be resolved with certainty");
    }
    snapshot_remove(&files);
    return error;
}

static bool has_original_source(const recipe *from)
{
    EACH (unit, from->units)
        if (!unit->is_spirv && unit->uncached_source.size == 0)
            return false;
    return true;
}

int program_compile(device_set devices, const recipe *from, compilation *out)
{
    uint64_t start = clock_now();
    snapshot_verdict verdict = SNAPSHOT_LACKED_ANSWER;
    attempt self = {devices, from, NULL, out->logs, &verdict, out->objects};
    int error = CL_BUILD_PROGRAM_FAILURE;
    out->program = NULL;
    out->uncertain = from->doubt;
    if (from->certainty != RECIPE_OPAQUE || from->is_embedded)
        error = compile_snapshot(self, out);
    for (cl_uint i = 0; from->is_embedded && verdict != SNAPSHOT_SUFFICED && i < devices.count; i++)
        buffer_format(&out->logs[i], "error: the source is embedded, and %s\n",
                      verdict == SNAPSHOT_LACKED_HEADER ? "that header is neither embedded nor under -I"
                                                        : out->uncertain.text);

    if (verdict != SNAPSHOT_SUFFICED && devices.count > 0 && has_original_source(from)) {
        self.logs = calloc(devices.count, sizeof *self.logs);
        int uncached_error = self.logs ? run_attempt(&self, &out->program) : CL_OUT_OF_HOST_MEMORY;
        /* If the driver cannot find the header either, the first log is kept, since it has the right file
         * names. */
        bool keep_first = uncached_error && verdict == SNAPSHOT_LACKED_HEADER;
        for (cl_uint i = 0; self.logs && i < devices.count; i++) {
            buffer_free(keep_first ? &self.logs[i] : &out->logs[i]);
            if (!keep_first)
                out->logs[i] = self.logs[i];
        }
        error = keep_first ? error : uncached_error;
        free(self.logs);
    }
    out->nanoseconds = clock_now() - start;
    return error;
}

const char *program_load_options(const recipe *from)
{
    /* A binary needs its options again. PoCL takes -cl-denorms-are-zero from this build and not from the
     * binary, and NVIDIA's driver compiles PTX with them. */
    if (from->kind == RECIPE_BUILD)
        return options_of(from, &from->units.items[0].options);
    return from->kind == RECIPE_LINK ? options_of(from, &from->link_options) : NULL;
}

int program_load(device_set devices, const span *binaries, const char *options, cl_program *program)
{
    size_list sizes = {0};
    LIST(const unsigned char *) starts = {0};
    for (cl_uint i = 0; i < devices.count; i++) {
        APPEND(sizes, binaries[i].size);
        APPEND(starts, (const unsigned char *)binaries[i].data);
    }
    int error = CL_OUT_OF_HOST_MEMORY;
    *program = NULL;
    if (!sizes.failed && !starts.failed)
        *program = mark_as_ours(clCreateProgramWithBinary(devices.context, devices.count, devices.ids,
                                                          sizes.items, starts.items, NULL, &error));
    if (!error && options)
        error = clBuildProgram(*program, devices.count, devices.ids, null_if_empty(options), NULL, NULL);
    if (error && *program) {
        clReleaseProgram(*program);
        *program = NULL;
    }
    LIST_FREE(sizes);
    LIST_FREE(starts);
    return error;
}
