#include "worker/program/jobs.h"

#include "worker/program/device.h"
#include "worker/program/shortcut.h"
#include "worker/protocol.h"

#include <poll.h>
#include <unistd.h>

enum { IDLE_MILLISECONDS = 5000, KEPT_OBJECTS = 256 };

/* An application compiles objects and then links them. Keeping them spares the link a second compilation. */
typedef struct {
    digest recipe;
    cl_program program;
} kept_object;

typedef struct {
    worker_device device;
    kept_object objects[KEPT_OBJECTS];
    size_t num_objects; /* ever kept */
} worker;

static void keep_object(worker *self, const recipe *from, cl_program program)
{
    kept_object *slot = &self->objects[self->num_objects++ % KEPT_OBJECTS];
    if (slot->program)
        clReleaseProgram(slot->program);
    clRetainProgram(program);
    *slot = (kept_object){from->digest, program};
}

/* Fills a list with the object of each unit, or NULL. */
static void find_objects(const worker *self, const recipe *from, cl_program_list *objects)
{
    EACH (unit, from->units) {
        recipe alone = {RECIPE_COMPILE, .units = {.items = unit, .count = 1}};
        cl_program *found = PUSH(*objects);
        bool is_sealed = recipe_compute_digest(&alone);
        for (size_t i = 0; found && is_sealed && i < KEPT_OBJECTS; i++)
            if (digest_equal(self->objects[i].recipe, alone.digest))
                *found = self->objects[i].program;
    }
}

static completion_result complete_binary(const worker *self, cl_program program, const char *options,
                                         compiled *out)
{
    const device_info *device = &self->device.device_info;
    completion_job job = {self->device.context, device, program, options, .binary = out->binary};
    completion_result result = device->driver->complete(&job);
    out->state = result == COMPLETION_MACHINE_CODE ? BINARY_MACHINE_CODE : BINARY_DRIVERS_OWN;
    out->error = result == COMPLETION_FAILED || result == COMPLETION_RETRY ? CL_OUT_OF_RESOURCES : 0;
    out->binary = job.binary;
    out->fallback = job.fallback;
    out->note = job.note;
    return result;
}

/* Returns NULL after an error, which `out` then describes. */
static cl_program make_program(const worker *self, const recipe *from, compiled *out)
{
    cl_program_list objects = {0};
    if (from->kind == RECIPE_LINK)
        find_objects(self, from, &objects);
    cl_program program = compiled_make(out, self->device.context, &self->device.device_info, from,
                                       objects.failed ? NULL : objects.items);
    LIST_FREE(objects);
    return program;
}

/* Compiles a recipe and completes its binary. Returns true when that must be done a second time. */
static bool make_binary(worker *self, const recipe *from, compiled *out)
{
    const device_info *device = &self->device.device_info;
    cl_program program = shortcut_compile(&self->device, from, out) ? NULL : make_program(self, from, out);
    if (!program)
        return false;
    bool again = false;
    if (from->kind == RECIPE_COMPILE)
        keep_object(self, from, program);
    else if (device->driver->before_query)
        device->driver->before_query(device, program);
    if (!compiled_query(out, self->device.context, device, from, program))
        out->error = CL_INVALID_BINARY;
    else if (out->state == BINARY_PARTIAL)
        again = complete_binary(self, program, program_load_options(from), out) == COMPLETION_RETRY;
    clReleaseProgram(program);
    return again;
}

static void after_job(const worker *self)
{
    if (self->device.device_info.driver->after_job)
        self->device.device_info.driver->after_job();
}

static void do_recipe_job(worker *self, message_kind kind, span body, compiled *out)
{
    recipe from;
    if (!take_recipe_job(body, &from)) {
        out->error = fail(&out->note, CL_OUT_OF_HOST_MEMORY, "the worker ran out of memory");
    } else if (kind == MESSAGE_CHECK) {
        cl_program program = make_program(self, &from, out);
        if (program)
            clReleaseProgram(program);
    } else {
        while (make_binary(self, &from, out)) {
            compiled_free(out);
            after_job(self);
        }
    }
    recipe_free(&from);
}

static void complete_stored_binary(const worker *self, span binary, const char *options, compiled *out)
{
    cl_program program;
    out->error = program_load(device_alone(self->device.context, &self->device.device_info), &binary, options,
                              &program);
    if (out->error) {
        reason_set(&out->note, "the driver refused the stored binary: %s", clcache_strerror(out->error));
        return;
    }
    buffer_add_span(&out->binary, binary);
    complete_binary(self, program, options, out);
    clReleaseProgram(program);
}

static void compile_one_kernel(const worker *self, binary_job asked, const char *options, compiled *out)
{
    const device_info *device = &self->device.device_info;
    completion_job job = {self->device.context, device, .options = options};
    launch_size wanted;
    buffer_add_span(&job.binary, asked.binary);
    bool done =
        launch_sizes_next(&asked.launch_sizes, &wanted) && device->driver->compile_kernel(&job, wanted);
    *out = (compiled){done ? 0 : CL_BUILD_PROGRAM_FAILURE, .binary = job.binary, .note = job.note};
}

static void choose_local_sizes(const worker *self, span automatic, compiled *out)
{
    const device_info *device = &self->device.device_info;
    for (launch_size each; !out->error && launch_sizes_next(&automatic, &each);) {
        if (!device->driver->choose_local_size(self->device.context, device->id, each.size))
            out->error = fail(&out->note, CL_INVALID_WORK_GROUP_SIZE,
                              "the test launch that shows which local size the driver picks has failed");
        each.automatic = false;
        each.units = 0;
        launch_sizes_add(&out->binary, each);
    }
}

static void do_binary_job(const worker *self, message_kind kind, span body, compiled *out)
{
    binary_job asked;
    if (!take_binary_job(body, &asked))
        return;
    buffer options = {0};
    buffer_add_span(&options, asked.options);
    if (kind == MESSAGE_COMPLETE)
        complete_stored_binary(self, asked.binary, buffer_text(&options), out);
    else if (kind == MESSAGE_KERNEL)
        compile_one_kernel(self, asked, buffer_text(&options), out);
    else
        choose_local_sizes(self, asked.launch_sizes, out);
    buffer_free(&options);
}

/* Waits for one job and answers it. `start` goes out with the first answer. Returns false when the worker
 * should end. */
static bool serve_one(worker *self, int socket, buffer *start)
{
    message_kind kind;
    buffer message = {0};
    compiled result = {0};
    struct pollfd arrival = {socket, POLLIN, 0};
    bool open = poll(&arrival, 1, IDLE_MILLISECONDS) != 0 && message_receive(socket, &kind, &message, NULL);
    if (open) {
        if (kind == MESSAGE_CHECK || kind == MESSAGE_COMPILE)
            do_recipe_job(self, kind, buffer_span(&message), &result);
        else if (kind != MESSAGE_PROBE)
            do_binary_job(self, kind, buffer_span(&message), &result);
        result.start = *start;
        *start = (buffer){0};
        buffer_truncate(&message, 0);
        put_compiled(&message, &result);
        open = !message.failed && message_send(socket, MESSAGE_RESULT, buffer_span(&message), NULL);
        after_job(self);
    }
    compiled_free(&result);
    buffer_free(&message);
    return open;
}

void jobs_serve(int socket, const char *library, const char *device_digest, const char *folder)
{
    static worker self;
    reason why;
    buffer start = {0};
    if (!worker_device_open(&self.device, library, device_digest, folder, &why)) {
        message_send(socket, MESSAGE_UNFIT, span_of(why.text), NULL);
        return;
    }
    if (self.device.device_info.driver->save_start)
        self.device.device_info.driver->save_start(&start);
    /* What a job printed matters only if the process ends during that job. */
    while (serve_one(&self, socket, &start) && ftruncate(STDOUT_FILENO, 0) == 0)
        continue;
    buffer_free(&start);
}
