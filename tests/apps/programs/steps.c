/* An application whose arguments are steps, taken in order. It uses the public interface alone, so that it
 * can be built against any release. Each build prints a line: its error or 0, the first int that the kernel
 * `f` stored, and how often the context's error callback was called.
 *
 *   start             create the context, which the first build does otherwise
 *   open              call clcache_open(), and use that cache
 *   set=NAME=VALUE    unset=NAME    cd=FOLDER    shell=COMMAND
 *   options=TEXT      header=NAME=FILE    for the next build alone
 *   between=NAME=VALUE    set a variable between the compile and the link of a plain= step with headers
 *   plain=FILE        build its text with the driver's calls
 *   string=FILE       build its text with the library
 *   file=FILE         have the library read it */
#include <clcache.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_HEADERS = 8, MAX_TEXT = 1 << 16, GROUP = 32 };

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static clcache *cache;
static int callbacks;

static const char *options;
static char *between;
static clcache_input headers[MAX_HEADERS];
static char header_texts[MAX_HEADERS][MAX_TEXT];
static cl_uint num_headers;

static void expect(int error, const char *what)
{
    if (error) {
        fprintf(stderr, "steps: %s failed with %d\n", what, error);
        exit(EXIT_FAILURE);
    }
}

static void CL_CALLBACK count_callback(const char *text, const void *detail, size_t size, void *user)
{
    (void)text;
    (void)detail;
    (void)size;
    (void)user;
    callbacks++;
}

static void start(void)
{
    if (context)
        return;
    cl_platform_id platform;
    int error = 0;
    expect(clGetPlatformIDs(1, &platform, NULL), "the platform");
    expect(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "the device");
    context = clCreateContext(NULL, 1, &device, count_callback, NULL, &error);
    expect(error, "the context");
    queue = clCreateCommandQueue(context, device, 0, &error);
    expect(error, "the queue");
}

static const char *read_text(const char *path, char text[MAX_TEXT])
{
    FILE *file = fopen(path, "rb");
    expect(!file, path);
    text[fread(text, 1, MAX_TEXT - 1, file)] = '\0';
    fclose(file);
    return text;
}

static int build_with_driver(const char *text, cl_program *program)
{
    *program = clCreateProgramWithSource(context, 1, &text, NULL, NULL);
    if (num_headers == 0)
        return clBuildProgram(*program, 0, NULL, options, NULL, NULL);
    cl_program given[MAX_HEADERS];
    const char *names[MAX_HEADERS];
    for (cl_uint i = 0; i < num_headers; i++) {
        given[i] = clCreateProgramWithSource(context, 1, &(const char *){header_texts[i]}, NULL, NULL);
        names[i] = headers[i].name;
    }
    cl_program object = *program;
    int error = clCompileProgram(object, 0, NULL, options, num_headers, given, names, NULL, NULL);
    expect(between && putenv(between), "between");
    *program = error ? NULL : clLinkProgram(context, 0, NULL, NULL, 1, &object, NULL, NULL, &error);
    clReleaseProgram(object);
    for (cl_uint i = 0; i < num_headers; i++)
        clReleaseProgram(given[i]);
    return error;
}

static cl_int launch(cl_program program)
{
    cl_int value = 0;
    int error = 0;
    const size_t size = GROUP;
    cl_kernel kernel = clCreateKernel(program, "f", &error);
    if (error)
        return error;
    cl_mem memory = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof value, &value, NULL);
    expect(clSetKernelArg(kernel, 0, sizeof memory, &memory), "the argument");
    expect(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &size, &size, 0, NULL, NULL), "the launch");
    expect(clEnqueueReadBuffer(queue, memory, CL_TRUE, 0, sizeof value, &value, 0, NULL, NULL), "the read");
    clReleaseMemObject(memory);
    clReleaseKernel(kernel);
    return value;
}

static void build(const char *how, const char *path)
{
    static char text[MAX_TEXT];
    start();
    callbacks = 0;
    clcache_input input = {.name = path};
    if (strcmp(how, "file") != 0)
        input = (clcache_input){.data = read_text(path, text)};
    const clcache_request request = {&input, 1, headers, num_headers, .options = options};
    cl_program program = NULL;
    int error = strcmp(how, "plain") == 0 ? build_with_driver(text, &program)
                                          : clcache_build(cache, context, 0, NULL, &request, &program, NULL);
    cl_int value = error ? 0 : launch(program);
    if (program)
        clReleaseProgram(program);
    printf("%d %d %d\n", error, value, callbacks);
    fflush(stdout);
    options = between = NULL;
    num_headers = 0;
}

static void take_step(const char *name, char *value)
{
    if (strcmp(name, "start") == 0) {
        start();
    } else if (strcmp(name, "open") == 0) {
        expect(clcache_open(NULL, &cache), name);
    } else if (!value) {
        expect(1, name);
    } else if (strcmp(name, "set") == 0) {
        expect(putenv(value), name);
    } else if (strcmp(name, "unset") == 0) {
        expect(unsetenv(value), name);
    } else if (strcmp(name, "cd") == 0) {
        expect(chdir(value), value);
    } else if (strcmp(name, "shell") == 0) {
        expect(system(value), value); // NOLINT(cert-env33-c): running the test's command is the step
    } else if (strcmp(name, "options") == 0) {
        options = value;
    } else if (strcmp(name, "between") == 0) {
        between = value;
    } else if (strcmp(name, "header") == 0) {
        expect(num_headers == MAX_HEADERS || !strchr(value, '='), name);
        headers[num_headers].name = strsep(&value, "=");
        headers[num_headers].data = read_text(value, header_texts[num_headers]);
        num_headers++;
    } else {
        build(name, value);
    }
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        char *value = argv[i];
        const char *name = strsep(&value, "=");
        take_step(name, value);
    }
    clcache_close(cache);
    if (context) {
        clReleaseCommandQueue(queue);
        clReleaseContext(context);
    }
    return EXIT_SUCCESS;
}
