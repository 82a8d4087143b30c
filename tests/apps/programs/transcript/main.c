/* An OpenCL application that knows nothing of the cache, and prints every answer that it gets about its
 * programs and kernels. Its arguments name the scenes to play, each of which is a sequence of calls. */
#include "answers.h"

#include "base/file.h"
#include "cli/command.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { THREADS = 4 };

static cl_platform_id platform;

/* Returns the first number that a kernel writes, or an error code. */
static cl_int launch(cl_kernel kernel, cl_uint device)
{
    cl_int result = 0;
    const size_t global = 4;
    const size_t local = 2;
    cl_command_queue queue = clCreateCommandQueue(context, devices[device], 0, NULL);
    cl_mem memory = clCreateBuffer(context, CL_MEM_READ_WRITE, 64, NULL, NULL);
    cl_int error = clSetKernelArg(kernel, 0, sizeof memory, &memory);
    if (!error)
        error = clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, &local, 0, NULL, NULL);
    if (!error)
        error = clEnqueueReadBuffer(queue, memory, CL_TRUE, 0, sizeof result, &result, 0, NULL, NULL);
    clFinish(queue);
    clReleaseMemObject(memory);
    clReleaseCommandQueue(queue);
    return error ? error : result;
}

static cl_int result_of(cl_program program, cl_uint device)
{
    cl_int error;
    cl_kernel kernel = clCreateKernel(program, "f", &error);
    if (error)
        return error;
    cl_int result = launch(kernel, device);
    clReleaseKernel(kernel);
    return result;
}

/* Binaries differ from run to run, so what counts is that they work. */
static void show_binary(cl_program program)
{
    size_t sizes[MAX_DEVICES] = {0};
    unsigned char *binaries[MAX_DEVICES] = {0};
    size_t size = 0;
    say("binary sizes", clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof sizes, sizes, &size));
    say("their number", (long)(size / sizeof *sizes));
    for (size_t i = 0; i < MAX_DEVICES; i++)
        binaries[i] = must(calloc(1, sizes[i] + 1));
    say("binaries",
        clGetProgramInfo(program, CL_PROGRAM_BINARIES, num_devices * sizeof *binaries, binaries, NULL));
    say("first byte", binaries[0][0]);
    cl_int error;
    cl_program copy =
        clCreateProgramWithBinary(context, 1, devices, sizes, (const unsigned char **)binaries, NULL, &error);
    say("loading", error ? error : clBuildProgram(copy, 1, devices, NULL, NULL, NULL));
    if (!error) {
        say("result of the binary", result_of(copy, 0));
        clReleaseProgram(copy);
    }
    for (size_t i = 0; i < MAX_DEVICES; i++)
        free(binaries[i]);
}

static cl_program create(const char *text)
{
    return clCreateProgramWithSource(context, 1, &text, NULL, NULL);
}

typedef struct {
    atomic_int calls;
    cl_program program;
} notice;

static void CL_CALLBACK notify(cl_program program, void *user)
{
    notice *self = user;
    self->program = program;
    self->calls++;
}

static void show_notice(notice *self, cl_program program)
{
    for (int waited = 0; self->calls == 0 && waited < 30000; waited++)
        usleep(1000);
    say("callbacks", self->calls);
    say("with this program", self->program == program);
}

static const char *const simple = "kernel void f(global int *out) { if (!get_global_id(0)) *out = N; }";

static void play_build(void)
{
    const char *texts[] = {
        "kernel void f(global int *out) { if (!get_global_id(0)) *out = N; }\nIGNORED",
        "#warning mind the gap\n",
        "typedef struct { int a; float b; } pair;\n"
        "kernel __attribute__((reqd_work_group_size(2, 1, 1))) __attribute__((vec_type_hint(float4)))\n"
        "void g(global const float4 *restrict in, local volatile uint *shared, constant short *table, pair "
        "p,\n"
        "       global float *out) {\n"
        "    local float tile[32];\n"
        "    tile[get_local_id(0)] = in->x + *shared + *table + p.b;\n"
        "    barrier(CLK_LOCAL_MEM_FENCE);\n"
        "    *out = tile[p.a];\n"
        "}\n"};
    const size_t sizes[] = {strlen(texts[0]) - strlen("IGNORED"), 0, 0};
    cl_program program = clCreateProgramWithSource(context, LENGTH(texts), texts, sizes, NULL);
    step = "unbuilt";
    show_program(program);
    show_kernel(program, "f", 0);

    step = "built";
    notice heard = {0};
    say("build", clBuildProgram(program, 0, NULL, " -D N=7  -cl-kernel-arg-info", notify, &heard));
    show_notice(&heard, program);
    show_program(program);
    show_kernel(program, "f", 0);
    show_kernel(program, "g", 0);
    show_kernel(program, "absent", 0);
    show_binary(program);

    step = "with kernels";
    cl_kernel kernels[2];
    cl_uint count = 0;
    say("too few", clCreateKernelsInProgram(program, 1, kernels, NULL));
    say("counting", clCreateKernelsInProgram(program, 0, NULL, &count));
    say("count", count);
    say("all", clCreateKernelsInProgram(program, 2, kernels, NULL));
    clRetainProgram(program);
    show_program(program);
    /* Rusticl lists kernels in another order each time. */
    cl_uint arguments = 0;
    clGetKernelInfo(kernels[0], CL_KERNEL_NUM_ARGS, sizeof arguments, &arguments, NULL);
    cl_kernel f = kernels[arguments != 1];
    clRetainKernel(f);
    show_kernel_info(program, f);
    clReleaseKernel(f);
    say("rebuild", clBuildProgram(program, 0, NULL, "-DN=8", NULL, NULL));
    clReleaseProgram(program);
    for (size_t i = 0; i < LENGTH(kernels); i++)
        clReleaseKernel(kernels[i]);
    clReleaseProgram(program);
}

static void play_rebuild(void)
{
    cl_program program = create(simple);
    step = "first";
    say("build", clBuildProgram(program, 0, NULL, "-DN=1", NULL, NULL));
    show_kernel(program, "f", 0);
    step = "broken";
    say("build", clBuildProgram(program, 0, NULL, "-DN=nothing", NULL, NULL));
    show_program(program);
    step = "other options";
    say("build", clBuildProgram(program, num_devices, devices, "-DN=2", NULL, NULL));
    show_program(program);

    step = "released";
    cl_kernel kernel = clCreateKernel(program, "f", NULL);
    say("release", clReleaseProgram(program));
    show_kernel_info(program, kernel);
    show_program(program);
    say("retain", clRetainProgram(program));
    show_program_info(program);
    say("release", clReleaseProgram(program));
    say("result", launch(kernel, 0));
    clReleaseKernel(kernel);

    const char *const blanks[] = {NULL, ""};
    for (size_t i = 0; i < LENGTH(blanks); i++) {
        step = blanks[i] ? "empty options" : "no options";
        program = create("kernel void f(global int *out) { *out = 3; }");
        say("build", clBuildProgram(program, 0, NULL, blanks[i], NULL, NULL));
        show_kernel(program, "f", 0);
        clReleaseProgram(program);
    }
}

static void show_references(void)
{
    cl_uint count = 0;
    clGetContextInfo(context, CL_CONTEXT_REFERENCE_COUNT, sizeof count, &count, NULL);
    say("references", count);
}

/* Play it before any launch, since drivers let go of a launch's references in their own time. */
static void play_context(void)
{
    step = "context";
    cl_program program = create(simple);
    say("build", clBuildProgram(program, 0, NULL, "-DN=9", NULL, NULL));
    show_references();
    cl_kernel kernel = clCreateKernel(program, "f", NULL);
    clReleaseProgram(program);
    show_references();
    clReleaseKernel(kernel);
    show_references();
}

static void play_errors(void)
{
    step = "errors";
    cl_program program = create(simple);
    say("no list", clBuildProgram(program, 1, NULL, "-DN=1", NULL, NULL));
    say("no count", clBuildProgram(program, 0, devices, "-DN=1", NULL, NULL));
    say("data without a callback", clBuildProgram(program, 0, NULL, "-DN=1", NULL, &step));
    say("no program", clBuildProgram(NULL, 0, NULL, "-DN=1", NULL, NULL));
    say("bad option", clBuildProgram(program, 0, NULL, "-DN=1 -cl-nonsense", NULL, NULL));
    clReleaseProgram(program);
}

static cl_program link_objects(const char *options, cl_program a, cl_program b)
{
    cl_int error;
    const cl_program inputs[] = {a, b};
    cl_program linked = clLinkProgram(context, 0, NULL, options, b ? 2 : 1, inputs, NULL, NULL, &error);
    say("link", error);
    return linked;
}

static void compile_objects(cl_program objects[2])
{
    const char *name = "folder/value.h";
    cl_program header = create("#define VALUE 20\nint twice(int x);\n");
    objects[0] = create("#include \"folder/value.h\"\n#warning in an object\n"
                        "kernel void f(global int *out) { if (!get_global_id(0)) *out = twice(VALUE) + N; }");
    objects[1] = create("int twice(int x) { return 2 * x; }");
    notice heard = {0};
    step = "compiled";
    say("compile",
        clCompileProgram(objects[0], 0, NULL, "-DN=2 -cl-kernel-arg-info", 1, &header, &name, NULL, NULL));
    say("compile", clCompileProgram(objects[1], 0, NULL, NULL, 0, NULL, NULL, notify, &heard));
    show_notice(&heard, objects[1]);
    clReleaseProgram(header);
}

static void play_link(void)
{
    cl_program objects[2];
    compile_objects(objects);
    show_program(objects[0]);
    step = "linked";
    cl_program linked = link_objects(NULL, objects[0], objects[1]);
    show_program_info(objects[0]);
    clReleaseProgram(objects[0]);
    clReleaseProgram(objects[1]);
    show_program(linked);
    show_kernel(linked, "f", 0);
    say("result", result_of(linked, 0));
    show_binary(linked);
    clReleaseProgram(linked);
}

static void play_library(void)
{
    cl_program objects[2];
    compile_objects(objects);
    step = "library";
    cl_program library = link_objects("-create-library", objects[1], NULL);
    cl_program linked = link_objects(NULL, objects[0], library);
    say("result", result_of(linked, 0));
    const cl_program all[] = {linked, library, objects[0], objects[1]};
    for (size_t i = 0; i < LENGTH(all); i++)
        clReleaseProgram(all[i]);
}

static void play_subsets(void)
{
    cl_program program = create(simple);
    step = "second device";
    say("build", clBuildProgram(program, 1, devices + 1, "-DN=11", NULL, NULL));
    show_program(program);
    show_kernel(program, "f", 1);
    say("result", result_of(program, 1));
    clReleaseProgram(program);

    step = "both devices";
    program = create(simple);
    say("build", clBuildProgram(program, 2, (cl_device_id[]){devices[1], devices[0]}, "-DN=11", NULL, NULL));
    show_program(program);
    say("result", result_of(program, 0) + result_of(program, 1));
    clReleaseProgram(program);

    step = "one after the other";
    program = create(simple);
    say("build", clBuildProgram(program, 1, devices + 1, "-DN=11", NULL, NULL));
    say("build", clBuildProgram(program, 1, devices, "-DN=12", NULL, NULL));
    say("result", result_of(program, 0));
    clReleaseProgram(program);
}

static void *build_in_thread(void *sum)
{
    for (int i = 0; i < 3; i++) {
        cl_program program = create(simple);
        if (!clBuildProgram(program, 0, NULL, "-DN=5", NULL, NULL))
            *(atomic_int *)sum += result_of(program, 0);
        clReleaseProgram(program);
    }
    return NULL;
}

static void play_threads(void)
{
    atomic_int sum = 0;
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        if (pthread_create(&threads[i], NULL, build_in_thread, &sum))
            exit(EXIT_FAILED);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    step = "threads";
    say("result", sum);
}

static void find_extension(const char *name, void *function)
{
    void *address = clGetExtensionFunctionAddressForPlatform(platform, name);
    if (address)
        memcpy(function, &address, sizeof address);
}

/* module.spv has a kernel f that writes its specialization constant 1. */
static void play_spirv(void)
{
    buffer module = {0};
    file_read("module.spv", ROOM, &module);
    cl_int (*set)(cl_program, cl_uint, size_t, const void *) = clSetProgramSpecializationConstant;
    for (cl_int value = 0; value < 3; value++) {
        /* SYCL runtimes look this function up by its name. */
        if (value == 2)
            find_extension("clSetProgramSpecializationConstant", &set);
        step = value ? "specialized" : "module";
        cl_program program = clCreateProgramWithIL(context, module.data, module.size, NULL);
        if (value)
            say("set", set(program, 1, sizeof value, &value));
        say("build", clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
        show_program(program);
        show_kernel(program, "f", 0);
        say("result", result_of(program, 0));
        clReleaseProgram(program);
    }
    buffer_free(&module);
}

static void play_variable(void)
{
    cl_int (*locate)(cl_device_id, cl_program, const char *, size_t *, void **) = NULL;
    find_extension("clGetDeviceGlobalVariablePointerINTEL", &locate);
    cl_program program = create("global int shared = 1; kernel void f(global int *out) { *out = shared; }");
    void *address = NULL;
    step = "variable";
    say("build", clBuildProgram(program, 0, NULL, "-cl-std=CL2.0", NULL, NULL));
    say("locate", locate ? locate(devices[0], program, "shared", NULL, &address) : 1);
    if (address)
        *(cl_int *)address = 77;
    show_program(program);
    say("result", result_of(program, 0));
    clReleaseProgram(program);
}

/* Builds and launches, says so, and waits to be killed. */
static void play_hang(void)
{
    cl_program program = create(simple);
    step = "hang";
    say("result", clBuildProgram(program, 0, NULL, "-DN=5", NULL, NULL) + result_of(program, 0));
    fflush(stdout);
    pause();
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {{"build", play_build},     {"rebuild", play_rebuild}, {"errors", play_errors},
                  {"link", play_link},       {"library", play_library}, {"subsets", play_subsets},
                  {"threads", play_threads}, {"spirv", play_spirv},     {"variable", play_variable},
                  {"context", play_context}, {"hang", play_hang}};
    if (clGetPlatformIDs(1, &platform, NULL) ||
        clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MAX_DEVICES, devices, &num_devices))
        return complain(EXIT_UNAVAILABLE, "there is no device");
    num_devices = num_devices < MAX_DEVICES ? num_devices : MAX_DEVICES;
    context = clCreateContext(NULL, num_devices, devices, count_complaint, NULL, NULL);
    for (int i = 1; i < argc; i++)
        for (size_t j = 0; j < LENGTH(scenes); j++)
            if (strcmp(argv[i], scenes[j].name) == 0)
                scenes[j].play();
    clReleaseContext(context);
    return EXIT_DONE;
}
