/* An application whose arguments are what it does, in order, each as VERB or VERB=OPERAND. It prints a line
 * for each launch and for each failure. A failure ends it with status 7. */
#include "base/file.h"
#include "cli/command.h"
#include "driver/program.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXIT_STEP_FAILED = 7, MOST_KERNELS = 64 };

static struct {
    cl_device_id device;
    cl_context context;
    cl_command_queue queue;
    cl_mem memory;
    cl_program program;
    cl_kernel kernel; /* created by the step "keep", for the next launch */
} host;

static void expect(int error, const char *what, const char *detail)
{
    if (!error)
        return;
    printf("%s: %s: %s\n", what, clcache_strerror(error), detail);
    fflush(stdout);
    _exit(EXIT_STEP_FAILED);
}

static void open_device(const char *unused)
{
    (void)unused;
    cl_platform_id platform;
    int error = 0;
    if (host.context)
        return;
    expect(clGetPlatformIDs(1, &platform, NULL), "platform", "");
    expect(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &host.device, NULL), "device", "");
    host.context = clCreateContext(NULL, 1, &host.device, NULL, NULL, &error);
    expect(error, "context", "");
    host.queue = clCreateCommandQueue(host.context, host.device, 0, NULL);
    host.memory = clCreateBuffer(host.context, CL_MEM_READ_WRITE, 4 << 20, NULL, NULL);
}

static void release(const char *unused)
{
    (void)unused;
    if (host.program)
        clReleaseProgram(host.program);
    host.program = NULL;
}

static void expect_built(int error, const char *what)
{
    char log[2048] = "";
    if (error && host.program)
        clGetProgramBuildInfo(host.program, host.device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
    expect(error, what, log);
}

static void create_from_source(const char *path)
{
    buffer text = {0};
    open_device(NULL);
    release(NULL);
    expect(file_read(path, SIZE_MAX, &text) ? CLCACHE_UNREADABLE : 0, path, "");
    host.program = clCreateProgramWithSource(host.context, 1, (const char **)&text.data, NULL, NULL);
    buffer_free(&text);
}

static void build_with_driver(const char *path)
{
    create_from_source(path);
    expect_built(clBuildProgram(host.program, 0, NULL, NULL, NULL, NULL), "build");
}

static void compile_and_link(const char *path)
{
    int error = 0;
    create_from_source(path);
    expect_built(clCompileProgram(host.program, 0, NULL, NULL, 0, NULL, NULL, NULL, NULL), "compile");
    cl_program linked = clLinkProgram(host.context, 0, NULL, NULL, 1, &host.program, NULL, NULL, &error);
    release(NULL);
    host.program = linked;
    expect_built(error, "link");
}

static void build_with_library(const char *path)
{
    clcache_report *report = NULL;
    open_device(NULL);
    release(NULL);
    int error = clcache_build_file(NULL, host.context, 0, NULL, path, NULL, &host.program, &report);
    expect(error, "build", clcache_report_message(report));
    clcache_report_free(report);
}

static void save_binary(const char *path)
{
    buffer binary = {0};
    expect(program_binary(host.program, (device_set){host.context, 1, &host.device, NULL}, 0, &binary),
           "binary", "");
    file_replace(path, buffer_span(&binary), 0600);
    buffer_free(&binary);
}

static void load_binary(const char *path)
{
    buffer binary = {0};
    int error = 0;
    open_device(NULL);
    release(NULL);
    file_read(path, SIZE_MAX, &binary);
    host.program = clCreateProgramWithBinary(host.context, 1, &host.device, &binary.size,
                                             (const unsigned char **)&binary.data, NULL, &error);
    expect_built(error ? error : clBuildProgram(host.program, 0, NULL, NULL, NULL, NULL), "load");
    buffer_free(&binary);
}

static void launch_kernel(cl_kernel kernel, size_t global, size_t local, size_t offset)
{
    cl_int value = 0;
    clSetKernelArg(kernel, 0, sizeof host.memory, &host.memory);
    clEnqueueWriteBuffer(host.queue, host.memory, CL_TRUE, 0, sizeof value, &value, 0, NULL, NULL);
    expect(
        clEnqueueNDRangeKernel(host.queue, kernel, 1, &offset, &global, local ? &local : NULL, 0, NULL, NULL),
        "launch", "");
    expect(clEnqueueReadBuffer(host.queue, host.memory, CL_TRUE, 0, sizeof value, &value, 0, NULL, NULL),
           "read", "");
    clReleaseKernel(kernel);
    printf("%d\n", value);
}

static void keep_kernel(const char *name)
{
    int error = 0;
    host.kernel = clCreateKernel(host.program, name, &error);
    expect(error, "kernel", name);
}

/* The operand is KERNEL[,GLOBAL[,LOCAL[,OFFSET]]]. The local size 0 leaves the choice to the driver. */
static void launch(const char *operand)
{
    char *copy = must(strdup(operand));
    char *rest = copy;
    const char *name = strsep(&rest, ",");
    size_t numbers[] = {1, 1, 0};
    for (size_t i = 0; rest && i < LENGTH(numbers); i++)
        numbers[i] = strtoul(strsep(&rest, ","), NULL, 10);
    if (!host.kernel)
        keep_kernel(name);
    launch_kernel(host.kernel, numbers[0], numbers[1], numbers[2]);
    host.kernel = NULL;
    free(copy);
}

static void launch_all(const char *unused)
{
    (void)unused;
    cl_kernel kernels[MOST_KERNELS];
    cl_uint count = 0;
    expect(clCreateKernelsInProgram(host.program, MOST_KERNELS, kernels, &count), "kernels", "");
    for (cl_uint i = 0; i < count; i++)
        launch_kernel(kernels[i], 1, 1, 0);
}

static void capture(const char *unused)
{
    (void)unused;
    expect(clcache_capture(NULL), "capture", "");
}

/* Waits, as a service would, until a line of input or the end of the input comes. */
static void serve(const char *unused)
{
    (void)unused;
    char line[8];
    printf("serving\n");
    while (!fgets(line, sizeof line, stdin) && ferror(stdin) && errno == EINTR)
        clearerr(stdin);
}

static void quit_at_once(const char *unused)
{
    (void)unused;
    _exit(EXIT_DONE);
}

static volatile sig_atomic_t children_ended;

static void count_child(int number)
{
    (void)number;
    children_ended++;
}

static void count_children(const char *unused)
{
    (void)unused;
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = count_child, .sa_flags = SA_RESTART}, NULL);
}

static void reap_children(const char *unused)
{
    (void)unused;
    int reaped = 0;
    while (wait(NULL) > 0)
        reaped++;
    printf("signals %d, reaped %d\n", (int)children_ended, reaped);
}

/* The parent waits for its child, and ends as that does. */
static void go_on_in_child(const char *unused)
{
    (void)unused;
    int status = 0;
    pid_t child = fork();
    if (child > 0)
        _exit(waitpid(child, &status, 0) == child && WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_FAILED);
}

static void become_daemon(const char *unused)
{
    (void)unused;
    expect(daemon(1, 1), "daemon", "");
}

/* Closes every descriptor but the streams, and gives their numbers to a file. */
static void reuse_descriptors(const char *path)
{
    enum { MOST = 32 };
    for (int descriptor = STDERR_FILENO + 1; descriptor < MOST; descriptor++)
        close(descriptor);
    while (open(path, O_WRONLY | O_CREAT | O_APPEND, 0600) < MOST - 1)
        continue;
}

static void remove_folder(const char *path)
{
    folder_remove(path);
}

static void set_variable(const char *assignment)
{
    putenv((char *)assignment);
}

static const struct {
    const char *verb;
    void (*perform)(const char *operand);
} verbs[] = {
    {"open", open_device},      {"plain", build_with_driver},
    {"link", compile_and_link}, {"library", build_with_library},
    {"save", save_binary},      {"load", load_binary},
    {"keep", keep_kernel},      {"launch", launch},
    {"all", launch_all},        {"release", release},
    {"capture", capture},       {"serve", serve},
    {"quit", quit_at_once},     {"count", count_children},
    {"reap", reap_children},    {"fork", go_on_in_child},
    {"daemon", become_daemon},  {"reuse", reuse_descriptors},
    {"remove", remove_folder},  {"set", set_variable},
};

int main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (int i = 1; i < argc; i++) {
        span verb = {argv[i], strcspn(argv[i], "=")};
        size_t found = 0;
        while (found < LENGTH(verbs) && !span_is(verb, verbs[found].verb))
            found++;
        if (found == LENGTH(verbs))
            return complain(EXIT_USAGE, "no such step: %s", argv[i]);
        verbs[found].perform(argv[i] + verb.size + (argv[i][verb.size] == '='));
    }
    release(NULL);
    return EXIT_DONE;
}
