/* `clcc matmul`: multiplies random matrices as an application would, and checks and times the product. */
#include "base/clock.h"
#include "base/quantity.h"
#include "cache/cache.h"
#include "gemm/sources.h"
#include "matmul/checked_product.h"
#include "matmul/one_device.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_LENGTH = 1 << 30,
    CHECK_EFFORT = 1 << 30,    /* multiply-adds */
    TIMING_BUDGET = 200000000, /* nanoseconds */
    SIMPLE_TILE = 8            /* The naive and local kernels have work-groups of 8 x 8. */
};

static const struct {
    const char *name;
    const char *file; /* NULL if the matmul library chooses the kernel */
    const char *function;
} kernels[] = {{.name = "tuned"},
               {"naive", "matmul_naive.cl", "matmul_naive"},
               {"local", "matmul_local.cl", "matmul_local"}};

static const struct {
    const char *name;
    clcache_precision precision;
    size_t element_size;
} precisions[] = {{"fp32", CLCACHE_FP32, 4},
                  {"tf32", CLCACHE_TF32, 4},
                  {"split", CLCACHE_SPLIT, 4},
                  {"fp16", CLCACHE_FP32, 2},
                  {"fp64", CLCACHE_FP32, 8}};

typedef struct {
    size_t kernel, precision; /* indices into the two tables above */
    one_device device;
    checked_product product;

    clcache_gemm *gemm; /* for the tuned kernel */
    cl_kernel simple;   /* for the naive or the local kernel, with the report of its build */
    clcache_report *report;

    uint64_t first_time, steady_time;
    double error;
} matmul;

/* Reads "N" or "M,N,K". */
static bool parse_size(const char *text, product_shape *out)
{
    size_t lengths[3];
    size_t count = 0;
    for (char *end;; text = end + 1) {
        unsigned long long length = strtoull(text, &end, 10);
        if (count == 3 || *text < '0' || *text > '9' || length < 1 || length > MAX_LENGTH ||
            (*end && *end != ','))
            return false;
        lengths[count++] = length;
        if (!*end)
            break;
    }
    out->m = lengths[0];
    out->n = lengths[count == 3 ? 1 : 0];
    out->k = lengths[count == 3 ? 2 : 0];
    return count != 2;
}

static int load(matmul *self)
{
    if (!kernels[self->kernel].file) {
        int error = clcache_gemm_create(NULL, self->device.queue, &self->gemm);
        return error ? error : clcache_gemm_set_precision(self->gemm, precisions[self->precision].precision);
    }
    cl_program program;
    clcache_request request = sources_request(kernels[self->kernel].file, NULL);
    int error = clcache_build(NULL, self->device.context, 0, NULL, &request, &program, &self->report);
    if (error)
        return error;
    self->simple = clCreateKernel(program, kernels[self->kernel].function, &error);
    clReleaseProgram(program);
    return error;
}

static int multiply(void *user, checked_product *product)
{
    matmul *self = user;
    if (self->gemm)
        return product_multiply(self->gemm, product);

    const gemm_call *call = &product->call;
    const cl_uint lengths[] = {(cl_uint)call->m, (cl_uint)call->n, (cl_uint)call->k};
    const cl_mem buffers[] = {call->a.buffer, call->b.buffer, call->c.buffer};
    int error = 0;
    for (cl_uint i = 0; !error && i < 3; i++) {
        error = clSetKernelArg(self->simple, i, sizeof lengths[i], &lengths[i]);
        if (!error)
            error = clSetKernelArg(self->simple, 3 + i, sizeof buffers[i], &buffers[i]);
    }
    const size_t global[] = {round_up(call->n, SIMPLE_TILE), round_up(call->m, SIMPLE_TILE)};
    const size_t local[] = {SIMPLE_TILE, SIMPLE_TILE};
    return error
               ? error
               : clEnqueueNDRangeKernel(product->queue, self->simple, 2, NULL, global, local, 0, NULL, NULL);
}

static int measure(matmul *self)
{
    uint64_t start = clock_now();
    int error = load(self);
    if (!error)
        error = product_time(&self->product, multiply, self, 0, &self->first_time);
    self->first_time = clock_now() - start;
    if (!error)
        error = product_error(&self->product, CHECK_EFFORT, &self->error);
    return error ? error : product_time(&self->product, multiply, self, TIMING_BUDGET, &self->steady_time);
}

/* A product may load several programs. This gives the report of the first that was not a hit, or else of the
 * first. */
static const clcache_report *report_to_show(const matmul *self)
{
    const clcache_report *each;
    for (size_t i = 0; (each = clcache_gemm_report(self->gemm, i)); i++) {
        const clcache_result *lookup = clcache_report_result(each, 0);
        if (!lookup || lookup->outcome != CLCACHE_HIT)
            return each;
    }
    return self->gemm ? clcache_gemm_report(self->gemm, 0) : self->report;
}

static int explain_failure(const matmul *self, int error)
{
    const char *name = buffer_text(&self->device.chosen->device_info.name);
    if (error == CLCACHE_UNSUPPORTED)
        return complain(EXIT_UNAVAILABLE, "%s cannot multiply in %s", name, precisions[self->precision].name);
    const clcache_report *report = report_to_show(self);
    const clcache_result *lookup = report ? clcache_report_result(report, 0) : NULL;
    if (lookup && error == CL_BUILD_PROGRAM_FAILURE)
        fputs(lookup->log, stderr);
    const char *cause = report ? clcache_report_message(report) : "";
    return complain(EXIT_FAILED, "cannot multiply on %s: %s%s", name,
                    *cause ? cause : clcache_strerror(error),
                    error == CLCACHE_NOT_CACHED
                        ? "; give clcc's own kernels/, installed as share/clcache/kernels, to \"clcc build\""
                        : "");
}

static int show(const matmul *self, bool json)
{
    const gemm_call *call = &self->product.call;
    const clcache_result *lookup = clcache_report_result(report_to_show(self), 0);
    const buffer *name = &self->device.chosen->device_info.name;
    double tolerance = product_tolerance(&self->product, precisions[self->precision].precision);
    double gflops = product_gflops(&self->product, self->steady_time);
    bool correct = self->error <= tolerance;
    if (json) {
        json_print(must(json_pack(
            "{so ss ss sI sI sI ss so sf sf sf so? sb}", "device", json_text(buffer_span(name)), "kernel",
            kernels[self->kernel].name, "precision", precisions[self->precision].name, "m",
            (json_int_t)call->m, "n", (json_int_t)call->n, "k", (json_int_t)call->k, "outcome",
            outcome_name(lookup->outcome), "reason", json_text(span_of(lookup->reason)), "first_result_ms",
            (double)self->first_time / 1e6, "steady_ms", (double)self->steady_time / 1e6, "gflops", gflops,
            "error", json_real(self->error), "correct", correct)));
    } else {
        printf("device        %s\n", buffer_text(name));
        printf("product       %zu x %zu x %zu, %s kernel, %s\n", call->m, call->n, call->k,
               kernels[self->kernel].name, precisions[self->precision].name);
        printf("cache         %s: %s\n", outcome_name(lookup->outcome), lookup->reason);
        printf("first result  %s\n", duration_text(self->first_time).text);
        printf("speed         %.*f GFLOP/s, %s a product\n", gflops < 10 ? 3 : 1, gflops,
               duration_text(self->steady_time).text);
        printf("check         %s: error %.1e against double precision\n", correct ? "correct" : "WRONG",
               self->error);
    }
    return correct ? EXIT_DONE
                   : complain(EXIT_FAILED, "the product is wrong: rounding explains an error of at most %.1e",
                              tolerance);
}

static int run(const command *self, int argc, char **argv)
{
    const char *which = NULL;
    const char *size = "1000";
    const char *kernel = kernels[0].name;
    const char *precision = precisions[0].name;
    bool json = false;
    const option options[] = {
        ONE_DEVICE_OPTION(&which),
        {"size", 0, "N | M,N,K", "multiply M x K by K x N (default: 1000)", .text = &size},
        {"kernel", 0, "NAME", "naive, local or tuned (default: tuned)", .text = &kernel},
        {"precision", 0, "NAME", "fp32, tf32, split, fp16 or fp64 (default: fp32)", .text = &precision},
        {"json", 0, NULL, "print the figures as JSON", .flag = &json},
    };
    command_parse(self, argc, argv, options, LENGTH(options));

    matmul work = {0};
    while (strcmp(kernel, kernels[work.kernel].name) != 0)
        if (++work.kernel == LENGTH(kernels))
            return complain(EXIT_USAGE, "--kernel wants naive, local or tuned, not \"%s\"", kernel);
    while (strcmp(precision, precisions[work.precision].name) != 0)
        if (++work.precision == LENGTH(precisions))
            return complain(EXIT_USAGE, "--precision wants fp32, tf32, split, fp16 or fp64, not \"%s\"",
                            precision);
    if (kernels[work.kernel].file && work.precision != 0)
        return complain(EXIT_USAGE, "the %s kernel has only fp32; --precision is for the tuned one", kernel);
    product_shape sizes = {.element_size = precisions[work.precision].element_size};
    if (!parse_size(size, &sizes))
        return complain(EXIT_USAGE, "--size wants N or M,N,K, each from 1 to %d, not \"%s\"", MAX_LENGTH,
                        size);

    /* The product uses the default cache, and so obeys CLCACHE_MODE as an application does. Opening the cache
     * here only refuses malformed environment variables. */
    clcache_close(command_open_cache());
    reason why;
    int status = one_device_open(&work.device, which);
    if (!status && !product_open(&work.product, work.device.queue, sizes, &why))
        status = complain(EXIT_FAILED, "%s; choose a smaller --size", why.text);
    if (!status) {
        int error = measure(&work);
        status = error ? explain_failure(&work, error) : show(&work, json);
    }
    clcache_gemm_destroy(work.gemm);
    if (work.simple)
        clReleaseKernel(work.simple);
    clcache_report_free(work.report);
    product_close(&work.product);
    one_device_close(&work.device);
    return status;
}

const command matmul_command = {
    "matmul", "", "Multiply matrices through the cache, check the product and time it", 0, 0, run};
