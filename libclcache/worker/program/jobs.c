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
        bool is_sealed = recipe_seal(&alone);
        for (size_t i = 0; found && is_sealed && i < KEPT_OBJECTS; i++)
            if (digest_equal(self->objects[i].recipe, alone.digest))
                *found = self->objects[i].program;
    }
}

/* True when the program must be compiled again. */
static bool finish(const worker *self, cl_program program, const char *options, compiled *out)
{
    const target *device = &self->device.target;
    finishing step = {self->device.context, device, program, options, .binary = out->binary};
    finish_result result = device->driver->finish(&step);
    out->state = result == FINISH_MACHINE_CODE ? BINARY_MACHINE_CODE : BINARY_PLAIN;
    out->error = result == FINISH_FAILED || result == FINISH_AGAIN ? CL_OUT_OF_RESOURCES : 0;
    out->binary = step.binary;
    out->fallback = step.fallback;
    out->note = step.note;
    return result == FINISH_AGAIN;
}

/* True when the program must be compiled again. */
static bool compile(worker *self, const recipe *from, bool wants_binary, compiled *out)
{
    const target *device = &self->device.target;
    const driver *owner = device->driver;
    if (wants_binary && shortcut_compile(&self->device, from, out))
        return false;
    cl_program_list objects = {0};
    if (from->kind == RECIPE_LINK)
        find_objects(self, from, &objects);
    cl_program program =
        compiled_make(out, self->device.context, device, from, objects.failed ? NULL : objects.items);
    LIST_FREE(objects);
    if (!program)
        return false;
    bool is_object = from->kind == RECIPE_COMPILE;
    bool again = false;
    if (wants_binary && is_object)
        keep_object(self, from, program);
    if (wants_binary && !is_object && owner->before_query)
        owner->before_query(device, program);
    if (wants_binary && !compiled_query(out, self->device.context, device, from, program))
        out->error = CL_INVALID_BINARY;
    else if (wants_binary && out->state == BINARY_UNFINISHED)
        again = finish(self, program, program_load_options(from), out);
    clReleaseProgram(program);
    return again;
}

static void after_job(const worker *self)
{
    if (self->device.target.driver->after_job)
        self->device.target.driver->after_job();
}

static void do_recipe_job(worker *self, message_kind kind, span body, compiled *out)
{
    recipe from;
    if (!take_recipe_job(body, &from)) {
        out->error = fail(&out->note, CL_OUT_OF_HOST_MEMORY, "the worker ran out of memory");
    } else {
        while (compile(self, &from, kind == MESSAGE_COMPILE, out)) {
            compiled_free(out);
            after_job(self);
        }
    }
    recipe_free(&from);
}

static void finish_binary(const worker *self, const finishing *job, span binary, compiled *out)
{
    cl_program program;
    out->error = program_load(device_alone(job->context, job->target), &binary, job->options, &program);
    if (out->error) {
        reason_set(&out->note, "the driver refused the stored binary: %s", clcache_strerror(out->error));
        return;
    }
    buffer_add_span(&out->binary, binary);
    finish(self, program, job->options, out);
    clReleaseProgram(program);
}

static void do_binary_job(const worker *self, message_kind kind, binary_job asked, compiled *out)
{
    const driver *owner = self->device.target.driver;
    buffer options = {0};
    buffer_add_span(&options, asked.options);
    finishing job = {self->device.context, &self->device.target, .options = buffer_text(&options)};
    launch_size each;
    if (kind == MESSAGE_FINISH) {
        finish_binary(self, &job, asked.binary, out);
    } else if (kind == MESSAGE_KERNEL) {
        buffer_add_span(&job.binary, asked.binary);
        bool done = launch_sizes_next(&asked.launch_sizes, &each) && owner->compile_kernel(&job, each);
        *out = (compiled){done ? 0 : CL_BUILD_PROGRAM_FAILURE, .binary = job.binary, .note = job.note};
    } else {
        while (!out->error && launch_sizes_next(&asked.launch_sizes, &each)) {
            if (!owner->choose_local_size(&job, each.size))
                out->error = fail(&out->note, CL_INVALID_WORK_GROUP_SIZE,
                                  "the driver did not tell which local size it picks");
            each.automatic = false;
            each.units = 0;
            launch_sizes_add(&out->binary, each);
        }
    }
    buffer_free(&options);
}

static bool serve_one(worker *self, int socket, buffer *start)
{
    message_kind kind;
    buffer message = {0};
    compiled result = {0};
    binary_job asked;
    struct pollfd arrival = {socket, POLLIN, 0};
    bool open = poll(&arrival, 1, IDLE_MILLISECONDS) != 0 && message_receive(socket, &kind, &message, NULL);
    if (open) {
        if (kind == MESSAGE_CHECK || kind == MESSAGE_COMPILE)
            do_recipe_job(self, kind, buffer_span(&message), &result);
        else if (take_binary_job(buffer_span(&message), &asked))
            do_binary_job(self, kind, asked, &result);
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
    if (self.device.target.driver->save_start)
        self.device.target.driver->save_start(&start);
    /* What a job printed matters only if the process ends during that job. */
    while (serve_one(&self, socket, &start) && ftruncate(STDOUT_FILENO, 0) == 0)
        continue;
    buffer_free(&start);
}
