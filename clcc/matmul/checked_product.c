#include "matmul/checked_product.h"

#include "base/clock.h"
#include "base/quantity.h"

#include <CL/cl_half.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_TIMINGS = 201 };

double element_get(const void *array, size_t element_size, size_t index)
{
    if (element_size == sizeof(cl_half)) {
        /* cl_half_to_float() gets no sign, since it would shift it out of an int, which is undefined. */
        cl_half bits = ((const cl_half *)array)[index];
        return copysign(cl_half_to_float(bits & 0x7FFF), 0x7FFF - bits);
    }
    return element_size == sizeof(float) ? ((const float *)array)[index] : ((const double *)array)[index];
}

void element_set(void *array, size_t element_size, size_t index, double value)
{
    if (element_size == sizeof(cl_half))
        ((cl_half *)array)[index] = cl_half_from_double(value, CL_HALF_RTE);
    else if (element_size == sizeof(float))
        ((float *)array)[index] = (float)value;
    else
        ((double *)array)[index] = value;
}

static double element(const checked_product *run, const void *matrix, size_t index)
{
    return element_get(matrix, run->call.element_size, index);
}

/* SplitMix64, scaled to between -1 and 1. */
static double next_random(uint64_t *state)
{
    uint64_t bits = *state += 0x9E3779B97F4A7C15;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return (double)((bits ^ bits >> 31) >> 11) * 0x1p-52 - 1;
}

static int fill(checked_product *run, cl_mem buffer, void *matrix, size_t count, uint64_t seed)
{
    for (size_t i = 0; i < count; i++)
        element_set(matrix, run->call.element_size, i, next_random(&seed));
    return clEnqueueWriteBuffer(run->queue, buffer, CL_TRUE, 0, count * run->call.element_size, matrix, 0,
                                NULL, NULL);
}

int product_poison(checked_product *run)
{
    size_t size = run->call.m * run->call.n * run->call.element_size;
    memset(run->c, 0xFF, size);
    return clEnqueueWriteBuffer(run->queue, run->call.c.buffer, CL_TRUE, 0, size, run->c, 0, NULL, NULL);
}

bool product_open(checked_product *run, cl_command_queue queue, product_shape shape, reason *why)
{
    *run =
        (checked_product){.queue = queue,
                          .call = {CLCACHE_ROW_MAJOR, shape.trans_a ? CLCACHE_TRANS : CLCACHE_NO_TRANS,
                                   shape.trans_b ? CLCACHE_TRANS : CLCACHE_NO_TRANS, shape.m, shape.n,
                                   shape.k, .batch = 1, .alpha = 1, .a.ld = shape.trans_a ? shape.m : shape.k,
                                   .b.ld = shape.trans_b ? shape.k : shape.n, .c.ld = shape.n,
                                   .element_size = shape.element_size}};
    const struct {
        size_t rows, columns;
        void **host;
        cl_mem *buffer;
    } matrices[] = {{shape.m, shape.k, &run->a, &run->call.a.buffer},
                    {shape.k, shape.n, &run->b, &run->call.b.buffer},
                    {shape.m, shape.n, &run->c, &run->call.c.buffer}};

    cl_context context = NULL;
    cl_device_id device = NULL;
    cl_ulong limit = 0;
    int error = clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof context, &context, NULL);
    if (!error)
        error = clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof device, &device, NULL);
    if (!error)
        error = clGetDeviceInfo(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE, sizeof limit, &limit, NULL);
    for (size_t i = 0; !error && i < 3; i++)
        if (matrices[i].rows > limit / shape.element_size / matrices[i].columns)
            return because(why, "a %zu x %zu matrix exceeds the device's limit of %s for a buffer",
                           matrices[i].rows, matrices[i].columns, size_text(limit).text);
    for (size_t i = 0; !error && i < 3; i++) {
        size_t count = matrices[i].rows * matrices[i].columns;
        *matrices[i].host = malloc(count * shape.element_size);
        if (!*matrices[i].host)
            return because(why, "no memory for a %zu x %zu matrix", matrices[i].rows, matrices[i].columns);
        *matrices[i].buffer =
            clCreateBuffer(context, CL_MEM_READ_WRITE, count * shape.element_size, NULL, &error);
        if (!error)
            error = i < 2 ? fill(run, *matrices[i].buffer, *matrices[i].host, count, i) : product_poison(run);
    }
    return !error || because(why, "cannot put the matrices on the device: %s", clcache_strerror(error));
}

void product_close(checked_product *run)
{
    const cl_mem buffers[] = {run->call.a.buffer, run->call.b.buffer, run->call.c.buffer};
    for (size_t i = 0; i < 3; i++)
        if (buffers[i])
            clReleaseMemObject(buffers[i]);
    free(run->a);
    free(run->b);
    free(run->c);
    *run = (checked_product){0};
}

/* Computes out = matrix * x. It reads the matrix in the order of memory, whether it is stored by rows or by
 * columns. */
static void matrix_times_vector(const checked_product *run, const void *matrix, bool by_rows, size_t rows,
                                size_t columns, const double *x, double *out)
{
    memset(out, 0, rows * sizeof *out);
    for (size_t i = 0; by_rows && i < rows; i++) {
        double sum = 0;
        for (size_t j = 0; j < columns; j++)
            sum += element(run, matrix, i * columns + j) * x[j];
        out[i] = sum;
    }
    for (size_t j = 0; !by_rows && j < columns; j++)
        for (size_t i = 0; i < rows; i++)
            out[i] += element(run, matrix, j * rows + i) * x[j];
}

/* Returns the larger of two errors. Unlike fmax(), it keeps a NaN. */
static double worse(double error, double difference)
{
    return isnan(error) || error > fabs(difference) ? error : fabs(difference);
}

/* Compares C x with A (B x), for a vector x of random signs. The three arguments are working space. */
static double checksum_error(const checked_product *run, double *first, double *second, double *third)
{
    const gemm_call *call = &run->call;
    uint64_t seed = 2;
    for (size_t j = 0; j < call->n; j++)
        first[j] = next_random(&seed) < 0 ? -1 : 1;
    matrix_times_vector(run, run->c, true, call->m, call->n, first, second);
    matrix_times_vector(run, run->b, call->trans_b == CLCACHE_NO_TRANS, call->k, call->n, first, third);
    matrix_times_vector(run, run->a, call->trans_a == CLCACHE_NO_TRANS, call->m, call->k, third, first);
    double error = 0;
    for (size_t i = 0; i < call->m; i++)
        error = worse(error, second[i] - first[i]);
    return error / sqrt((double)call->n);
}

/* Compares one row of C with the same row computed in double precision. `a_row` and `c_row` are working
 * space. */
static double row_error(const checked_product *run, size_t row, double *a_row, double *c_row)
{
    const gemm_call *call = &run->call;
    for (size_t i = 0; i < call->k; i++)
        a_row[i] =
            element(run, run->a, call->trans_a == CLCACHE_TRANS ? i * call->m + row : row * call->k + i);
    matrix_times_vector(run, run->b, call->trans_b == CLCACHE_TRANS, call->n, call->k, a_row, c_row);
    double error = 0;
    for (size_t j = 0; j < call->n; j++)
        error = worse(error, element(run, run->c, row * call->n + j) - c_row[j]);
    return error;
}

int product_error(checked_product *run, size_t effort, double *error)
{
    const gemm_call *call = &run->call;
    size_t room = call->m + call->n + call->k;
    double *vectors = calloc(3 * room, sizeof *vectors);
    int status = !vectors
                     ? CL_OUT_OF_HOST_MEMORY
                     : clEnqueueReadBuffer(run->queue, call->c.buffer, CL_TRUE, 0,
                                           call->m * call->n * call->element_size, run->c, 0, NULL, NULL);
    if (vectors && !status) {
        *error = checksum_error(run, vectors, vectors + room, vectors + 2 * room);
        size_t step = divide_up(call->m, effort / (call->n * call->k) + 1);
        for (size_t done = 0; done < call->m; done += step)
            *error = worse(*error, row_error(run, call->m - 1 - done, vectors, vectors + room));
        /* A sum of k products of such random values is typically sqrt(k) / 3 in size. */
        *error /= sqrt((double)call->k) / 3;
    }
    free(vectors);
    return status;
}

double product_tolerance(const checked_product *run, clcache_precision precision)
{
    size_t size = run->call.element_size;
    double of_sums =
        8 * (size < sizeof(double) ? FLT_EPSILON : DBL_EPSILON) * (sqrt((double)run->call.k) + 4);
    /* Halves and TF32 have 11 significant bits, and tensor cores round their sums toward zero. */
    bool coarse = size == sizeof(cl_half) || (size == sizeof(float) && precision == CLCACHE_TF32);
    return coarse ? 8 * of_sums + 0x1p-8 : of_sums;
}

double product_gflops(const checked_product *run, uint64_t nanoseconds)
{
    return 2 * (double)run->call.m * (double)run->call.n * (double)run->call.k / (double)nanoseconds;
}

int product_multiply(void *gemm, checked_product *run)
{
    return gemm_multiply(gemm, &run->call, NULL);
}

static int compare_times(const void *a, const void *b)
{
    return (*(const uint64_t *)a > *(const uint64_t *)b) - (*(const uint64_t *)a < *(const uint64_t *)b);
}

uint64_t median_time(uint64_t *times, size_t count)
{
    qsort(times, count, sizeof *times, compare_times);
    return times[count / 2];
}

int product_time(checked_product *run, product_step *step, void *user, uint64_t budget, uint64_t *nanoseconds)
{
    uint64_t times[MAX_TIMINGS];
    size_t count = 0;
    for (uint64_t spent = 0; count == 0 || (count < MAX_TIMINGS && spent < budget); spent += times[count++]) {
        uint64_t start = clock_now();
        int error = step(user, run);
        if (error || (!run->off_queue && (error = clFinish(run->queue))))
            return error;
        times[count] = clock_now() - start;
    }
    *nanoseconds = median_time(times, count);
    return 0;
}
