/* An application that gets a program in one of five ways and launches a kernel on each device. It prints as
 * JSON what happened, and how long that took once the context was ready. A kernel's only argument is a buffer
 * of zeros. */
#include "base/clock.h"
#include "base/file.h"
#include "cli/command.h"
#include "driver/program.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

enum { MAX_DEVICES = 8, MAX_INPUTS = 8, MAX_THREADS = 32, BUFFER_SIZE = 4 << 20, SHOWN_VALUES = 8 };

typedef struct {
    const char *how; /* "file", "string" or "named" use the library; "plain" (source) and "binary" do not */
    char **paths;
    const char *options;
    const char *kernel;
    const char *global;
    const char *local;
    const char *only;
    const char *save;
    bool offset;
    bool capture;
    long repeats;
    long threads;

    cl_context context;
    cl_device_id ids[MAX_DEVICES];
    cl_uint count;
} settings;

typedef struct {
    const settings *asked;
    cl_command_queue queues[MAX_DEVICES];
    cl_mem memory;
    json_t *out;
} session;

static void expect(int error, const char *what)
{
    if (error)
        exit(complain(EXIT_UNAVAILABLE, "%s: %s", what, clcache_strerror(error)));
}

static void set_time(json_t *out, const char *name, uint64_t nanoseconds)
{
    json_object_set_new(out, name, json_real((double)nanoseconds / 1e6));
}

static int through_driver(const settings *asked, span content, cl_program *program)
{
    int error = 0;
    const unsigned char *bytes = (const unsigned char *)content.data;
    if (strcmp(asked->how, "plain") == 0)
        *program = clCreateProgramWithSource(asked->context, 1, &content.data, &content.size, &error);
    else
        *program =
            clCreateProgramWithBinary(asked->context, 1, asked->ids, &content.size, &bytes, NULL, &error);
    return error ? error : clBuildProgram(*program, asked->count, asked->ids, asked->options, NULL, NULL);
}

static int get_program(const settings *asked, cl_program *program, clcache_report **report)
{
    clcache_input inputs[MAX_INPUTS] = {{0}};
    clcache_request request = {inputs, .options = asked->options};
    for (; asked->paths[request.num_inputs]; request.num_inputs++)
        inputs[request.num_inputs].name = asked->paths[request.num_inputs];
    const cl_device_id *ids = asked->only ? asked->ids : NULL;
    if (strcmp(asked->how, "named") == 0) /* BUNDLE NAME [VARIANT [DIGEST]] */
        return clcache_load_named(inputs[0].name, asked->context, asked->count, ids, inputs[1].name,
                                  inputs[2].name, inputs[3].name, program, report);
    if (request.num_inputs > 1)
        return clcache_build(NULL, asked->context, asked->count, ids, &request, program, report);
    if (strcmp(asked->how, "file") == 0)
        return clcache_build_file(NULL, asked->context, asked->count, ids, *asked->paths, asked->options,
                                  program, report);

    buffer content = {0};
    expect(file_read(*asked->paths, SIZE_MAX, &content) ? CLCACHE_UNREADABLE : 0, *asked->paths);
    int error = strcmp(asked->how, "string") == 0
                    ? clcache_build_source(NULL, asked->context, asked->count, ids, buffer_text(&content),
                                           content.size, asked->options, program, report)
                    : through_driver(asked, buffer_span(&content), program);
    buffer_free(&content);
    return error;
}

static void launch(const settings *asked, cl_command_queue queue, cl_kernel kernel)
{
    size_t global[3];
    size_t local[3];
    const size_t offset[3] = {asked->offset, 0, 0};
    span global_text = span_of(asked->global);
    span local_text = span_of(asked->local);
    launch_size_take(&global_text, ',', global);
    bool has_local = launch_size_take(&local_text, ',', local);
    expect(clEnqueueNDRangeKernel(queue, kernel, 3, offset, global, has_local ? local : NULL, 0, NULL, NULL),
           "launch");
    expect(clFinish(queue), "finish");
}

static void use_program(const session *self, cl_program program, uint64_t start)
{
    const settings *asked = self->asked;
    int error = 0;
    cl_kernel kernel = clCreateKernel(program, asked->kernel, &error);
    expect(error, asked->kernel);
    expect(clSetKernelArg(kernel, 0, sizeof self->memory, &self->memory), "argument");
    json_t *values = json_array();
    for (cl_uint i = 0; i < asked->count; i++) {
        launch(asked, self->queues[i], kernel);
        if (i == 0)
            set_time(self->out, "first_ms", clock_now() - start);
        cl_int shown[SHOWN_VALUES];
        expect(clEnqueueReadBuffer(self->queues[i], self->memory, CL_TRUE, 0, sizeof shown, shown, 0, NULL,
                                   NULL),
               "read");
        json_t *row = json_array();
        for (size_t j = 0; j < SHOWN_VALUES; j++)
            json_array_append_new(row, json_integer(shown[j]));
        json_array_append_new(values, row);
    }
    json_object_set_new(self->out, "values", values);
    uint64_t fastest = UINT64_MAX;
    for (long i = 0; i < asked->repeats; i++) {
        uint64_t before = clock_now();
        launch(asked, self->queues[0], kernel);
        uint64_t took = clock_now() - before;
        fastest = took < fastest ? took : fastest;
        set_time(self->out, "kernel_ms", fastest);
    }
    clReleaseKernel(kernel);
}

static void add_report(json_t *out, const clcache_report *report)
{
    static const char *const outcomes[] = {"hit", "miss", "bypass"};
    json_t *rows = json_array();
    const clcache_result *each;
    for (size_t i = 0; (each = clcache_report_result(report, i)); i++)
        json_array_append_new(rows, json_pack("{s:s, s:s, s:o, s:o}", "outcome", outcomes[each->outcome],
                                              "key", each->key, "reason", json_text(span_of(each->reason)),
                                              "log", json_text(span_of(each->log))));
    json_object_set_new(out, "results", rows);
    json_object_set_new(out, "message", json_text(span_of(clcache_report_message(report))));
}

static void save_binary(const settings *asked, cl_program program)
{
    buffer binary = {0};
    expect(program_binary(program, (device_set){asked->context, asked->count, asked->ids, NULL}, 0, &binary),
           "binary");
    expect(file_replace(asked->save, buffer_span(&binary), 0600) ? CLCACHE_NOT_STORED : 0, asked->save);
    buffer_free(&binary);
}

static void *run_session(void *argument)
{
    session *self = argument;
    const settings *asked = self->asked;
    int error = 0;
    for (cl_uint i = 0; i < asked->count; i++)
        self->queues[i] = clCreateCommandQueue(asked->context, asked->ids[i], 0, &error);
    void *zeros = must(calloc(1, BUFFER_SIZE));
    self->memory = clCreateBuffer(asked->context, CL_MEM_COPY_HOST_PTR, BUFFER_SIZE, zeros, &error);
    expect(error, "buffer");
    if (*asked
             ->kernel) /* Without a kernel nothing is enqueued, since a simulated GPU never ends a command. */
        expect(clEnqueueWriteBuffer(self->queues[0], self->memory, CL_TRUE, 0, BUFFER_SIZE, zeros, 0, NULL,
                                    NULL),
               "write");
    free(zeros);

    cl_program program = NULL;
    clcache_report *report = NULL;
    self->out = json_object();
    uint64_t start = clock_now();
    error = get_program(asked, &program, &report);
    set_time(self->out, "build_ms", clock_now() - start);
    if (!error && asked->save)
        save_binary(asked, program);
    if (!error && *asked->kernel)
        use_program(self, program, start);
    json_object_set_new(self->out, "error", json_integer(error));
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    json_object_set_new(self->out, "peak_mib", json_real((double)usage.ru_maxrss / 1024));
    add_report(self->out, report);

    clcache_report_free(report);
    if (program)
        clReleaseProgram(program);
    clReleaseMemObject(self->memory);
    for (cl_uint i = 0; i < asked->count; i++)
        clReleaseCommandQueue(self->queues[i]);
    return NULL;
}

static void open_context(settings *asked)
{
    cl_platform_id platform;
    int error = 0;
    expect(clGetPlatformIDs(1, &platform, NULL), "platform");
    expect(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MAX_DEVICES, asked->ids, &asked->count), "devices");
    asked->count = asked->count < MAX_DEVICES ? asked->count : MAX_DEVICES;
    if (strcmp(asked->how, "file") == 0)
        expect(clcache_prepare(NULL, asked->ids[0]), "prepare");
    asked->context = clCreateContext(NULL, asked->count, asked->ids, NULL, NULL, &error);
    expect(error, "context");
    if (asked->only) {
        asked->ids[0] = asked->ids[strtoul(asked->only, NULL, 10) % MAX_DEVICES];
        asked->count = 1;
    }
}

/* For many builds in one process: each line of the standard input is "HOW<tab>PATH<tab>OPTIONS". */
static void serve(settings *asked)
{
    char *line = NULL;
    for (size_t room = 0; getline(&line, &room, stdin) > 0;) {
        char *rest = line;
        asked->how = strsep(&rest, "\t");
        asked->paths[0] = strsep(&rest, "\t");
        asked->options = strsep(&rest, "\n");
        session one = {.asked = asked};
        run_session(&one);
        json_dumpf(one.out, stdout, JSON_COMPACT);
        json_decref(one.out);
        putchar('\n');
        fflush(stdout);
    }
    free(line);
    clReleaseContext(asked->context);
}

int main(int argc, char **argv)
{
    settings asked = {.kernel = "f", .global = "1", .threads = 1};
    const option options[] = {
        {"options", 0, "STRING", "build options", .text = &asked.options},
        {"kernel", 0, "NAME", "the kernel to launch, or none (default: f)", .text = &asked.kernel},
        {"global", 0, "X,Y,Z", "the global size (default: 1)", .text = &asked.global},
        {"local", 0, "X,Y,Z", "the local size (default: the driver's choice)", .text = &asked.local},
        {"offset", 0, NULL, "launch with a global offset", .flag = &asked.offset},
        {"only", 0, "INDEX", "build for one of the context's devices", .text = &asked.only},
        {"save", 0, "FILE", "write the driver's binary before any launch", .text = &asked.save},
        {"capture", 0, NULL, "call clcache_capture() at the end", .flag = &asked.capture},
        {"repeats", 0, "N", "time N more launches", .number = &asked.repeats},
        {"threads", 0, "N", "do all of it in N threads at once, and print a list", .number = &asked.threads},
    };
    const command self = {
        "app", "file|string|named|plain|binary PATH... | serve -", "Build and launch a kernel", 2, MAX_INPUTS,
        NULL};
    char **operands = command_parse(&self, argc, argv, options, LENGTH(options));
    asked.how = operands[0];
    asked.paths = operands + 1;
    uint64_t start = clock_now();
    open_context(&asked);
    uint64_t opening = clock_now() - start;
    if (strcmp(asked.how, "serve") == 0) {
        serve(&asked);
        return EXIT_DONE;
    }

    session sessions[MAX_THREADS] = {{.asked = &asked}};
    pthread_t threads[MAX_THREADS];
    size_t count = asked.threads < MAX_THREADS ? (size_t)asked.threads : MAX_THREADS;
    for (size_t i = 1; i < count; i++) {
        sessions[i].asked = &asked;
        expect(pthread_create(&threads[i], NULL, run_session, &sessions[i]), "thread");
    }
    run_session(sessions);
    set_time(sessions[0].out, "context_ms", opening);
    json_t *all = json_pack("[o]", sessions[0].out);
    for (size_t i = 1; i < count; i++) {
        pthread_join(threads[i], NULL);
        json_array_append_new(all, sessions[i].out);
    }
    if (asked.capture)
        expect(clcache_capture(NULL), "capture");
    clReleaseContext(asked.context);
    json_print(json_incref(count > 1 ? all : sessions[0].out));
    json_decref(all);
    return EXIT_DONE;
}
