/* gemm_speed CONTENDER... < SHAPES
 *
 * Times each contender on each line "M N K NT" on the first OpenCL device, and checks its result. Prints a
 * line for each: the shape, the contender, GFLOP/s and the error. The peers are loaded at run time, so that
 * building the tests needs none of them. */
#include "matmul/checked_product.h"

#include "base/buffer.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    ROUNDS = 5,
    ROUND_TIME = 40000000,
    LONG_CALL = 1000000000,
    CHECK_EFFORT = 1 << 24,
    MAX_CONTENDERS = 8,
    MAX_PARAMETERS = 32
};

static void require(int error, const char *what)
{
    if (error) {
        fprintf(stderr, "gemm_speed: %s failed with %d\n", what, error);
        exit(1);
    }
}

/* Points a function pointer at the function of its own name, once. */
#define BIND(library, function) bind_function(library, #function, &(function))

static void bind_function(const char *library, const char *name, void *pointer)
{
    void *address;
    memcpy(&address, pointer, sizeof address);
    if (address)
        return;
    void *handle = dlopen(library, RTLD_NOW);
    address = handle ? dlsym(handle, name) : NULL;
    if (!address) {
        fprintf(stderr, "gemm_speed: %s\n", dlerror());
        exit(1);
    }
    memcpy(pointer, &address, sizeof address);
}

static int (*CLBlastSgemm)(int, int, int, size_t, size_t, size_t, float, cl_mem, size_t, size_t, cl_mem,
                           size_t, size_t, float, cl_mem, size_t, size_t, cl_command_queue *, cl_event *);

static int run_clblast(void *user, checked_product *run)
{
    (void)user;
    const gemm_call *call = &run->call;
    BIND("libclblast.so.1", CLBlastSgemm);
    return CLBlastSgemm((int)call->layout, (int)call->trans_a, (int)call->trans_b, call->m, call->n, call->k,
                        1, call->a.buffer, 0, call->a.ld, call->b.buffer, 0, call->b.ld, 0, call->c.buffer, 0,
                        call->c.ld, &run->queue, NULL);
}

/* CLBlast multiplies C by beta = 0, so it must not start from NaN. */
static void clear_result(checked_product *run)
{
    const float zero = 0;
    require(clEnqueueFillBuffer(run->queue, run->call.c.buffer, &zero, sizeof zero, 0,
                                run->call.m * run->call.n * sizeof zero, 0, NULL, NULL),
            "clEnqueueFillBuffer");
}

static int (*CLBlastOverrideParameters)(cl_device_id, const char *, int, size_t, const char **,
                                        const size_t *);

/* Takes "NAME=VALUE NAME=VALUE ...", as clblast_tuner_xgemm prints its best parameters. */
static void tune_clblast(cl_device_id device, char *parameters)
{
    const char *names[MAX_PARAMETERS];
    size_t values[MAX_PARAMETERS];
    size_t count = 0;
    while (parameters && count < MAX_PARAMETERS) {
        names[count] = strsep(&parameters, "=");
        require(!parameters, "reading CLBLAST_XGEMM");
        values[count++] = strtoul(strsep(&parameters, " "), NULL, 10);
    }
    BIND("libclblast.so.1", CLBlastOverrideParameters);
    require(CLBlastOverrideParameters(device, "Xgemm", 32, count, names, values),
            "CLBlastOverrideParameters");
}

static void (*cblas_sgemm)(int, int, int, int, int, int, float, const float *, int, const float *, int, float,
                           float *, int);

static int run_openblas(void *user, checked_product *run)
{
    (void)user;
    const gemm_call *call = &run->call;
    BIND("libopenblas.so.0", cblas_sgemm);
    cblas_sgemm((int)call->layout, (int)call->trans_a, (int)call->trans_b, (int)call->m, (int)call->n,
                (int)call->k, 1, run->a, (int)call->a.ld, run->b, (int)call->b.ld, 0, run->c,
                (int)call->c.ld);
    return 0;
}

/* Puts a result from the host where product_error() looks for it. */
static void upload_result(checked_product *run)
{
    require(clEnqueueWriteBuffer(run->queue, run->call.c.buffer, CL_TRUE, 0,
                                 run->call.m * run->call.n * sizeof(float), run->c, 0, NULL, NULL),
            "clEnqueueWriteBuffer");
}

static int (*cudaMalloc)(void **, size_t);
static int (*cudaFree)(void *);
static int (*cudaMemcpy)(void *, const void *, size_t, int);
static int (*cudaDeviceSynchronize)(void);
static int (*cublasCreate_v2)(void **);
static int (*cublasSgemm_v2)(void *, int, int, int, int, int, const float *, const void *, int, const void *,
                             int, const float *, void *, int);

enum { CUDA_TO_DEVICE = 1, CUDA_TO_HOST = 2 };
static struct {
    void *handle, *a, *b, *c;
} cuda;

static void enter_cublas(checked_product *run)
{
    const gemm_call *call = &run->call;
    BIND("libcudart.so.13", cudaMalloc);
    BIND("libcudart.so.13", cudaFree);
    BIND("libcudart.so.13", cudaMemcpy);
    BIND("libcudart.so.13", cudaDeviceSynchronize);
    BIND("libcublas.so.13", cublasCreate_v2);
    BIND("libcublas.so.13", cublasSgemm_v2);
    require(!cuda.handle && cublasCreate_v2(&cuda.handle), "cublasCreate");
    require(cudaFree(cuda.a) || cudaFree(cuda.b) || cudaFree(cuda.c), "cudaFree");
    require(cudaMalloc(&cuda.a, call->m * call->k * 4) || cudaMalloc(&cuda.b, call->k * call->n * 4) ||
                cudaMalloc(&cuda.c, call->m * call->n * 4) ||
                cudaMemcpy(cuda.a, run->a, call->m * call->k * 4, CUDA_TO_DEVICE) ||
                cudaMemcpy(cuda.b, run->b, call->k * call->n * 4, CUDA_TO_DEVICE),
            "copying to CUDA");
}

/* cuBLAS is column-major, so it gets B before A. Its default mode is true FP32. */
static int run_cublas(void *user, checked_product *run)
{
    (void)user;
    const gemm_call *call = &run->call;
    const float one = 1;
    const float zero = 0;
    return cublasSgemm_v2(cuda.handle, call->trans_b == CLCACHE_TRANS, call->trans_a == CLCACHE_TRANS,
                          (int)call->n, (int)call->m, (int)call->k, &one, cuda.b, (int)call->b.ld, cuda.a,
                          (int)call->a.ld, &zero, cuda.c, (int)call->c.ld) ||
           cudaDeviceSynchronize();
}

static void leave_cublas(checked_product *run)
{
    require(cudaMemcpy(run->c, cuda.c, run->call.m * run->call.n * 4, CUDA_TO_HOST), "copying from CUDA");
    upload_result(run);
}

typedef struct {
    const char *name;
    product_step *step;
    void (*enter)(checked_product *run); /* before its first call on a shape */
    void (*leave)(checked_product *run); /* after that call */
    clcache_precision precision;
    unsigned rest; /* microseconds after each round, for threads that spin on */
} contender;

static const contender contenders[] = {
    {"fp32", product_multiply, .precision = CLCACHE_FP32},
    {"tf32", product_multiply, .precision = CLCACHE_TF32},
    {"split", product_multiply, .precision = CLCACHE_SPLIT},
    {"clblast", run_clblast, .enter = clear_result},
    {"openblas", run_openblas, .leave = upload_result, .rest = 120000},
    {"cublas", run_cublas, .enter = enter_cublas, .leave = leave_cublas},
};

static uint64_t take_turn(const contender *who, clcache_gemm *gemm, checked_product *run, uint64_t budget)
{
    uint64_t time = 0;
    clcache_gemm_set_precision(gemm, who->precision);
    require(product_time(run, who->step, gemm, budget, &time), who->name);
    usleep(who->rest);
    return time;
}

/* The first call, which also compiles. */
static double checked_error(const contender *who, clcache_gemm *gemm, checked_product *run)
{
    double error = 0;
    require(product_poison(run), "poisoning C");
    if (who->enter)
        who->enter(run);
    take_turn(who, gemm, run, 0);
    if (who->leave)
        who->leave(run);
    require(product_error(run, CHECK_EFFORT, &error), "reading C");
    require(!(error <= product_tolerance(run, who->precision)), "the check of a result");
    return error;
}

/* The contenders take turns, so that a slow spell of the machine meets them all. */
static void race(clcache_gemm *gemm, checked_product *run, const char *shape, const contender **field,
                 size_t count)
{
    double errors[MAX_CONTENDERS];
    uint64_t times[MAX_CONTENDERS][ROUNDS];
    size_t timed[MAX_CONTENDERS] = {0};
    for (size_t i = 0; i < count; i++)
        errors[i] = checked_error(field[i], gemm, run);
    for (size_t round = 0; round < ROUNDS; round++)
        for (size_t i = 0; i < count; i++)
            if (round < 3 || times[i][0] < LONG_CALL)
                times[i][timed[i]++] = take_turn(field[i], gemm, run, ROUND_TIME);
    for (size_t i = 0; i < count; i++)
        printf("%s %s %.1f %.2e\n", shape, field[i]->name,
               product_gflops(run, median_time(times[i], timed[i])), errors[i]);
    fflush(stdout);
}

int main(int argc, char **argv)
{
    const contender *field[MAX_CONTENDERS];
    size_t count = 0;
    for (int i = 1; i < argc; i++)
        for (size_t j = 0; j < LENGTH(contenders) && count < MAX_CONTENDERS; j++)
            if (strcmp(argv[i], contenders[j].name) == 0)
                field[count++] = &contenders[j];
    require((int)count != argc - 1, "finding the contenders");

    cl_platform_id platform;
    cl_device_id device;
    clcache_gemm *gemm;
    int error;
    require(clGetPlatformIDs(1, &platform, NULL), "clGetPlatformIDs");
    require(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "clGetDeviceIDs");
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &error);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &error);
    require(error, "making a queue");
    require(clcache_gemm_create(NULL, queue, &gemm), "clcache_gemm_create");
    char *tuned = getenv("CLBLAST_XGEMM");
    if (tuned)
        tune_clblast(device, tuned);

    for (char line[100]; fgets(line, sizeof line, stdin);) {
        line[strcspn(line, "\n")] = '\0';
        product_shape shape = {.element_size = sizeof(float)};
        char transposes[3] = "";
        require(sscanf(line, "%zu %zu %zu %2s", &shape.m, &shape.n, &shape.k, transposes) != 4,
                "reading a shape");
        shape.trans_a = transposes[0] == 'T';
        shape.trans_b = transposes[1] == 'T';
        checked_product run;
        reason why = {""};
        require(!product_open(&run, queue, shape, &why), why.text);
        race(gemm, &run, line, field, count);
        product_close(&run);
    }
    clcache_gemm_destroy(gemm);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    return 0;
}
