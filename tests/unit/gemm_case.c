#include "gemm_case.h"

#include "matmul/checked_product.h"
#include "support.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { GUARD = 40 };

cl_device_id case_device(void)
{
    cl_platform_id platform = NULL;
    cl_device_id device = NULL;
    setenv("OCL_ICD_VENDORS", "pocl.icd", 0);
    assert_int_equal(clGetPlatformIDs(1, &platform, NULL), 0);
    assert_int_equal(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), 0);
    return device;
}

static double *element(const case_matrix *matrix, const gemm_matrix *place, size_t index, size_t row,
                       size_t column)
{
    return matrix->values + place->offset + index * place->stride + row * matrix->row_stride +
           column * matrix->column_stride;
}

double *case_a(gemm_case *test, size_t matrix, size_t row, size_t column)
{
    return element(&test->a, &test->call.a, matrix, row, column);
}

double *case_b(gemm_case *test, size_t matrix, size_t row, size_t column)
{
    return element(&test->b, &test->call.b, matrix, row, column);
}

double *case_c(gemm_case *test, size_t matrix, size_t row, size_t column)
{
    return element(&test->c, &test->call.c, matrix, row, column);
}

static size_t sometimes(uint64_t *seed, uint32_t bound)
{
    return random_below(seed, 2) ? random_below(seed, bound) : 0;
}

static case_matrix place_matrix(const gemm_call *call, gemm_matrix *place, size_t rows, size_t columns,
                                clcache_transpose transpose, bool read, uint64_t *seed)
{
    bool by_rows = (call->layout == CLCACHE_ROW_MAJOR) == (transpose == CLCACHE_NO_TRANS);
    size_t length = by_rows ? columns : rows;
    size_t runs = by_rows ? rows : columns;
    /* The kernels have a separate path for a matrix whose rows all start on a multiple of 16 bytes. */
    size_t unit = random_below(seed, 2) ? 16 / call->element_size : 1;
    place->offset = round_up(sometimes(seed, GUARD), unit);
    place->ld = round_up(length + sometimes(seed, 9), unit);
    place->stride = round_up(runs * place->ld + sometimes(seed, 9), unit);
    bool is_input = place != &call->c;
    if (is_input && random_below(seed, 4) == 0)
        place->stride = 0;

    /* Half of the buffers end where the matrix does, so that Oclgrind reports any read past it. */
    case_matrix matrix = {NULL,
                          place->offset + sometimes(seed, GUARD),
                          rows,
                          columns,
                          by_rows ? place->ld : 1,
                          by_rows ? 1 : place->ld};
    bool empty = rows * columns * call->batch == 0;
    matrix.count += empty ? 1 : (call->batch - 1) * place->stride + (runs - 1) * place->ld + length;
    matrix.values = test_malloc(matrix.count * sizeof(double));
    for (size_t i = 0; i < matrix.count; i++)
        matrix.values[i] = NAN;
    for (size_t i = 0; read && i < call->batch * rows * columns; i++)
        *element(&matrix, place, i / columns / rows, i / columns % rows, i % columns) =
            random_below(seed, 1 << 30) / 536870909.0 - 1;
    return matrix;
}

gemm_case case_make(gemm_call shape, uint64_t *seed)
{
    gemm_case test = {.call = shape};
    gemm_call *call = &test.call;
    call->layout = random_below(seed, 2) ? CLCACHE_ROW_MAJOR : CLCACHE_COL_MAJOR;
    call->trans_a = random_below(seed, 2) ? CLCACHE_TRANS : CLCACHE_NO_TRANS;
    call->trans_b = random_below(seed, 2) ? CLCACHE_TRANS : CLCACHE_NO_TRANS;
    test.a = place_matrix(call, &call->a, call->m, call->k, call->trans_a, call->alpha != 0, seed);
    test.b = place_matrix(call, &call->b, call->k, call->n, call->trans_b, call->alpha != 0, seed);
    test.c = place_matrix(call, &call->c, call->m, call->n, CLCACHE_NO_TRANS, call->beta != 0, seed);
    return test;
}

void case_free(gemm_case *test)
{
    test_free(test->a.values);
    test_free(test->b.values);
    test_free(test->c.values);
}

/* Rounds the values to the call's type, and enqueues their upload without waiting for it. */
static void *upload(clcache_gemm *gemm, case_matrix *matrix, size_t element_size, cl_mem *made)
{
    void *host = test_malloc(matrix->count * element_size);
    for (size_t i = 0; i < matrix->count; i++) {
        element_set(host, element_size, i, matrix->values[i]);
        matrix->values[i] = element_get(host, element_size, i);
    }
    int error;
    *made = clCreateBuffer(gemm->context, CL_MEM_READ_WRITE, matrix->count * element_size, NULL, &error);
    assert_int_equal(error, 0);
    error = clEnqueueWriteBuffer(gemm->queue, *made, CL_FALSE, 0, matrix->count * element_size, host, 0, NULL,
                                 NULL);
    assert_int_equal(error, 0);
    return host;
}

static int call_api(clcache_gemm *gemm, const gemm_call *call, cl_event *event)
{
#define SIZES gemm, call->layout, call->trans_a, call->trans_b, call->m, call->n, call->k
#define MATRIX(x) call->x.buffer, call->x.offset, call->x.ld
#define STRIDED(x) MATRIX(x), call->x.stride
    float alpha = (float)call->alpha;
    float beta = (float)call->beta;
    if (call->element_size == sizeof(cl_half) && call->batch == 1)
        return clcache_hgemm(SIZES, alpha, MATRIX(a), MATRIX(b), beta, MATRIX(c), event);
    if (call->element_size == sizeof(cl_half))
        return clcache_hgemm_strided_batched(SIZES, alpha, STRIDED(a), STRIDED(b), beta, STRIDED(c),
                                             call->batch, event);
    if (call->element_size == sizeof(float) && call->batch == 1)
        return clcache_sgemm(SIZES, alpha, MATRIX(a), MATRIX(b), beta, MATRIX(c), event);
    if (call->element_size == sizeof(float))
        return clcache_sgemm_strided_batched(SIZES, alpha, STRIDED(a), STRIDED(b), beta, STRIDED(c),
                                             call->batch, event);
    if (call->batch == 1)
        return clcache_dgemm(SIZES, call->alpha, MATRIX(a), MATRIX(b), call->beta, MATRIX(c), event);
    return clcache_dgemm_strided_batched(SIZES, call->alpha, STRIDED(a), STRIDED(b), call->beta, STRIDED(c),
                                         call->batch, event);
}

/* What the reference BLAS gives for one element, and the sum of its terms' magnitudes. */
static double expect(gemm_case *test, size_t matrix, size_t row, size_t column, double *magnitude)
{
    const gemm_call *call = &test->call;
    double sum = call->beta == 0 ? 0 : call->beta * *case_c(test, matrix, row, column);
    const double *a = case_a(test, matrix, row, 0);
    const double *b = case_b(test, matrix, 0, column);
    *magnitude = fabs(sum);
    for (size_t i = 0; call->alpha != 0 && i < call->k; i++) {
        double term = call->alpha * a[i * test->a.column_stride] * b[i * test->b.row_stride];
        sum += term;
        *magnitude += fabs(term);
    }
    return sum;
}

static double check(gemm_case *test, const void *result, double epsilon)
{
    const gemm_call *call = &test->call;
    bool single = call->element_size < sizeof(double);
    bool *inside = test_calloc(test->c.count, sizeof *inside);
    double squares = 0;
    for (size_t i = 0; i < call->batch * call->m * call->n; i++) {
        size_t matrix = i / call->n / call->m;
        size_t row = i / call->n % call->m;
        size_t index = (size_t)(case_c(test, matrix, row, i % call->n) - test->c.values);
        double magnitude;
        double wanted = expect(test, matrix, row, i % call->n, &magnitude);
        double got = element_get(result, call->element_size, index);
        double bound = epsilon * magnitude + (double)call->k * (single ? FLT_TRUE_MIN : DBL_TRUE_MIN);
        if (call->element_size == sizeof(cl_half)) /* One rounding to the nearest. */
            bound += (fabs(wanted) + bound) * 0x1p-11 + 0x1p-25;
        if (isnan(wanted) ? !isnan(got) : isinf(wanted) ? got != wanted : !(fabs(got - wanted) <= bound))
            fail_msg(
                "%zu x %zu x %zu, batch %zu, layout %d, transposes %d %d: C%zu[%zu][%zu] is %.9g, not %.9g",
                call->m, call->n, call->k, call->batch, call->layout, call->trans_a, call->trans_b, matrix,
                row, i % call->n, got, wanted);
        squares += isfinite(wanted) ? (got - wanted) * (got - wanted) : 0;
        inside[index] = true;
    }

    /* Arithmetic on a NaN would leave a NaN, so the guard zones hold a number. */
    for (size_t i = 0; i < test->c.count; i++)
        if (!inside[i] && element_get(result, call->element_size, i) != GUARD)
            fail_msg("%zu x %zu x %zu: element %zu, outside C, was written", call->m, call->n, call->k, i);
    test_free(inside);
    return sqrt(squares);
}

static void set_guards(gemm_case *test)
{
    const gemm_call *call = &test->call;
    double *guarded = test_malloc(test->c.count * sizeof *guarded);
    for (size_t i = 0; i < test->c.count; i++)
        guarded[i] = GUARD;
    for (size_t i = 0; i < call->batch * call->m * call->n; i++) {
        const double *value = case_c(test, i / call->n / call->m, i / call->n % call->m, i % call->n);
        guarded[value - test->c.values] = *value;
    }
    test_free(test->c.values);
    test->c.values = guarded;
}

double case_run(gemm_case *test, clcache_gemm *gemm, double epsilon)
{
    gemm_call *call = &test->call;
    set_guards(test);
    void *a = upload(gemm, &test->a, call->element_size, &call->a.buffer);
    void *b = upload(gemm, &test->b, call->element_size, &call->b.buffer);
    void *c = upload(gemm, &test->c, call->element_size, &call->c.buffer);

    cl_event done;
    int error = call_api(gemm, call, &done);
    const clcache_report *report;
    for (size_t i = 0; error && (report = clcache_gemm_report(gemm, i)); i++)
        if (clcache_report_result(report, 0))
            print_error("%s\n", clcache_report_result(report, 0)->log);
    assert_int_equal(error, 0);
    error = clEnqueueReadBuffer(gemm->queue, call->c.buffer, CL_TRUE, 0, test->c.count * call->element_size,
                                c, 1, &done, NULL);
    assert_int_equal(error, 0);
    double size = check(test, c, epsilon);

    clReleaseEvent(done);
    clReleaseMemObject(call->a.buffer);
    clReleaseMemObject(call->b.buffer);
    clReleaseMemObject(call->c.buffer);
    test_free(a);
    test_free(b);
    test_free(c);
    return size;
}
