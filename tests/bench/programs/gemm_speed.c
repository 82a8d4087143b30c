/* gemm_speed CONTENDER... < SHAPES
 *
 * Times each contender on each line "M N K NT" on the first OpenCL device, and checks its result. Prints a
 * line for each: the shape, the contender, GFLOP/s and the error. All must take the same type of matrix. The
 * peers are loaded at run time, so that building the tests needs none of them. */
#include "matmul/checked_product.h"

#include "base/buffer.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    ROUNDS = 5,
    ROUND_TIME = 20000000,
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
    void *handle = dlopen(library, RTLD_LAZY);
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

static void (*sgemm_)(const char *, const char *, const int *, const int *, const int *, const float *,
                      const float *, const int *, const float *, const int *, const float *, float *,
                      const int *);

/* The host's BLAS is column-major, so it gets B before A. */
static int run_blas(void *user, checked_product *run)
{
    (void)user;
    const gemm_call *call = &run->call;
    const char *library = getenv("BLAS_LIBRARY");
    BIND(library ? library : "libopenblas.so.0", sgemm_);
    sgemm_(call->trans_b == CLCACHE_TRANS ? "T" : "N", call->trans_a == CLCACHE_TRANS ? "T" : "N",
           &(int){(int)call->n}, &(int){(int)call->m}, &(int){(int)call->k}, &(float){1}, run->b,
           &(int){(int)call->b.ld}, run->a, &(int){(int)call->a.ld}, &(float){0}, run->c,
           &(int){(int)call->c.ld});
    return 0;
}

/* What a launch costs by itself: an empty work-item for each compute unit. */
static int run_launch(void *user, checked_product *run)
{
    static cl_kernel kernel;
    const clcache_gemm *gemm = user;
    if (!kernel) {
        const char *source = "kernel void idle(void) {}";
        cl_program program;
        require(clcache_build_source(NULL, gemm->context, 0, NULL, source, 0, NULL, &program, NULL),
                "building");
        kernel = clCreateKernel(program, "idle", NULL);
        clReleaseProgram(program);
    }
    return clEnqueueNDRangeKernel(run->queue, kernel, 1, NULL, &gemm->profile.compute_units, &(size_t){1}, 0,
                                  NULL, NULL);
}

/* Puts a result from the host where product_error() looks for it. */
static void upload_result(checked_product *run)
{
    require(clEnqueueWriteBuffer(run->queue, run->call.c.buffer, CL_TRUE, 0,
                                 run->call.m * run->call.n * run->call.element_size, run->c, 0, NULL, NULL),
            "clEnqueueWriteBuffer");
}

static int (*cudaMalloc)(void **, size_t);
static int (*cudaFree)(void *);
static int (*cudaMemcpy)(void *, const void *, size_t, int);
static int (*cudaDeviceSynchronize)(void);
static int (*cublasCreate_v2)(void **);
static int (*cublasGemmEx)(void *, int, int, int, int, int, const void *, const void *, int, int,
                           const void *, int, int, const void *, void *, int, int, int, int);

enum { CUDA_TO_DEVICE = 1, CUDA_TO_HOST = 2 };
enum { CUDA_R_32F, CUDA_R_64F, CUDA_R_16F };
enum {
    CUBLAS_COMPUTE_32F = 68,
    CUBLAS_COMPUTE_64F = 70,
    CUBLAS_COMPUTE_32F_FAST_TF32 = 77,
    CUBLAS_GEMM_DEFAULT = -1
};
static struct {
    void *handle, *a, *b, *c;
} cuda;

static void enter_cublas(checked_product *run)
{
    const gemm_call *call = &run->call;
    size_t size = call->element_size;
    BIND("libcudart.so.13", cudaMalloc);
    BIND("libcudart.so.13", cudaFree);
    BIND("libcudart.so.13", cudaMemcpy);
    BIND("libcudart.so.13", cudaDeviceSynchronize);
    BIND("libcublas.so.13", cublasCreate_v2);
    BIND("libcublas.so.13", cublasGemmEx);
    require(!cuda.handle && cublasCreate_v2(&cuda.handle), "cublasCreate");
    require(cudaFree(cuda.a) || cudaFree(cuda.b) || cudaFree(cuda.c), "cudaFree");
    require(cudaMalloc(&cuda.a, call->m * call->k * size) || cudaMalloc(&cuda.b, call->k * call->n * size) ||
                cudaMalloc(&cuda.c, call->m * call->n * size) ||
                cudaMemcpy(cuda.a, run->a, call->m * call->k * size, CUDA_TO_DEVICE) ||
                cudaMemcpy(cuda.b, run->b, call->k * call->n * size, CUDA_TO_DEVICE),
            "copying to CUDA");
}

/* cuBLAS is column-major too. It gets the precision that the handle is set to. */
static int run_cublas(void *user, checked_product *run)
{
    const clcache_gemm *gemm = user;
    const gemm_call *call = &run->call;
    bool doubles = call->element_size == sizeof(double);
    int type = doubles ? CUDA_R_64F : call->element_size == sizeof(float) ? CUDA_R_32F : CUDA_R_16F;
    int sums = doubles                           ? CUBLAS_COMPUTE_64F
               : gemm->precision == CLCACHE_TF32 ? CUBLAS_COMPUTE_32F_FAST_TF32
                                                 : CUBLAS_COMPUTE_32F;
    const void *one = doubles ? (const void *)&(double){1} : &(float){1};
    const void *zero = doubles ? (const void *)&(double){0} : &(float){0};
    return cublasGemmEx(cuda.handle, call->trans_b == CLCACHE_TRANS, call->trans_a == CLCACHE_TRANS,
                        (int)call->n, (int)call->m, (int)call->k, one, cuda.b, type, (int)call->b.ld, cuda.a,
                        type, (int)call->a.ld, zero, cuda.c, type, (int)call->c.ld, sums,
                        CUBLAS_GEMM_DEFAULT) ||
           cudaDeviceSynchronize();
}

static void leave_cublas(checked_product *run)
{
    require(cudaMemcpy(run->c, cuda.c, run->call.m * run->call.n * run->call.element_size, CUDA_TO_HOST),
            "copying from CUDA");
    upload_result(run);
}

typedef struct {
    const char *name;
    product_step *step;
    size_t element_size;
    void (*enter)(checked_product *run); /* before its first call on a shape */
    void (*leave)(checked_product *run); /* after that call, for those whose result is not on the device */
    clcache_precision precision;
    unsigned rest; /* microseconds to pause after each round, until its threads stop spinning */
} contender;

static const contender contenders[] = {
    {"fp32", product_multiply, 4, .precision = CLCACHE_FP32},
    {"tf32", product_multiply, 4, .precision = CLCACHE_TF32},
    {"split", product_multiply, 4, .precision = CLCACHE_SPLIT},
    {"fp16", product_multiply, 2, .precision = CLCACHE_FP32},
    {"fp64", product_multiply, 8, .precision = CLCACHE_FP32},
    {"launch", run_launch, 4, .precision = CLCACHE_FP32},
    {"clblast", run_clblast, 4, .enter = clear_result},
    {"blas", run_blas, 4, .leave = upload_result, .rest = 120000},
    {"cublas-fp32", run_cublas, 4, enter_cublas, leave_cublas, .precision = CLCACHE_FP32},
    {"cublas-tf32", run_cublas, 4, enter_cublas, leave_cublas, .precision = CLCACHE_TF32},
    {"cublas-fp16", run_cublas, 2, enter_cublas, leave_cublas, .precision = CLCACHE_FP32},
    {"cublas-fp64", run_cublas, 8, enter_cublas, leave_cublas, .precision = CLCACHE_FP32},
};

static uint64_t take_turn(const contender *who, clcache_gemm *gemm, checked_product *run, uint64_t budget)
{
    uint64_t time = 0;
    run->off_queue = who->leave != NULL;
    clcache_gemm_set_precision(gemm, who->precision);
    require(product_time(run, who->step, gemm, budget, &time), who->name);
    usleep(who->rest);
    return time;
}

/* Makes a contender's first call, which also compiles, and returns the error of its result. */
static double checked_error(const contender *who, clcache_gemm *gemm, checked_product *run)
{
    double error = 0;
    require(product_poison(run), "poisoning C");
    if (who->enter)
        who->enter(run);
    take_turn(who, gemm, run, 0);
    if (who->step == run_launch)
        return 0;
    if (who->leave)
        who->leave(run);
    require(product_error(run, CHECK_EFFORT, &error), "reading C");
    require(!(error <= product_tolerance(run, who->precision)), "the check of a result");
    return error;
}

/* The contenders take turns, so that a slow spell of the machine affects them all alike. */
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
    require(count == 0 || (int)count != argc - 1, "finding the contenders");
    for (size_t i = 0; i < count; i++)
        require(field[i]->element_size != field[0]->element_size, "mixing types");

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
        product_shape shape = {.element_size = field[0]->element_size};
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
