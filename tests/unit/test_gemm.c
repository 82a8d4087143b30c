/* Tests of the matmul API on one device. cli/test_matmul.py also runs them under the other drivers. An
 * argument selects tests by a pattern. */
#include "gemm_fixture.h"
#include "gemm_tests.h"

#include <dlfcn.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static void random_products_match_the_definition(void **state)
{
    (void)state;
    for (int i = 0; i < (simulated ? 10 : 160); i++) {
        size_t element_size = i % 4 == 3 && gemm->profile.doubles ? sizeof(double)
                              : i % 4 == 0                        ? sizeof(cl_half)
                                                                  : sizeof(float);
        clcache_gemm_set_precision(gemm, i % 8 == 1   ? CLCACHE_SPLIT
                                         : i % 8 == 2 ? CLCACHE_TF32
                                                      : CLCACHE_FP32);
        check_shape(gemm, random_shape(element_size, simulated ? 24 : i % 10 ? 100 : 500));
    }
}

static void work_is_shared_among_any_number_of_cores(void **state)
{
    (void)state;
    size_t units = gemm->profile.compute_units;
    for (size_t cores = 1; cores <= (simulated ? 1 : 24); cores++) {
        gemm->profile.compute_units = cores;
        check_shape(gemm, random_shape(cores % 4 ? sizeof(float) : sizeof(cl_half), simulated ? 20 : 200));
    }

    /* Here there are more cores than task queues. At the first k a core holds a whole strip of B, and at the
     * last it cannot. */
    gemm->profile.compute_units = 70;
    for (size_t k = 700; !simulated && k < 3000; k *= 2)
        check_shape(gemm, floats(150, 190, k, 1, 0.5));

    /* Here the rows of A often lie a page apart, which makes the kernel pack them. */
    gemm->profile.compute_units = 1;
    for (int i = 0; !simulated && i < 12; i++)
        check_shape(gemm, floats(90, 90, 1024, 1, 0.5));
    gemm->profile.compute_units = units;
}

static void empty_sizes_and_zero_scalars_read_nothing(void **state)
{
    (void)state;
    check_shape(gemm, floats(0, 5, 3, 1, 0));
    check_shape(gemm, floats(5, 0, 3, 1, 0));
    check_shape(gemm, (gemm_call){.m = 5, .n = 5, .k = 5, .batch = 0, .alpha = 1, .element_size = 4});
    const double betas[] = {0, 1, -0.5};
    for (size_t i = 0; i < 2 * LENGTH(betas); i++) {
        double beta = betas[i / 2];
        gemm_call shapes[] = {floats(19, 33, 0, 2, beta), floats(19, 33, 0, INFINITY, beta),
                              floats(19, 33, 7, 0, beta)};
        for (size_t j = 0; j < LENGTH(shapes); j++) {
            shapes[j].element_size = i % 2 ? sizeof(cl_half) : sizeof(float);
            check_shape(gemm, shapes[j]);
        }
    }
}

/* Each call reads the result of the one before, and nothing but the library orders them. */
static void calls_keep_their_order_on_an_out_of_order_queue(void **state)
{
    (void)state;
    cl_command_queue unordered =
        clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
    if (!unordered)
        skip();
    clcache_gemm *other = new_handle(unordered);
    for (int i = 0; i < (simulated ? 1 : 20); i++)
        check_shape(other, random_shape(sizeof(float), simulated ? 20 : 200));

    size_t n = simulated ? 8 : 256;
    float *host = test_malloc(3 * n * n * sizeof *host);
    for (size_t i = 0; i < 3 * n * n; i++)
        host[i] = 1;
    cl_mem all = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 3 * n * n * sizeof *host, host, NULL);
    cl_event done = NULL;
    for (size_t i = 0; i < 10; i++)
        assert_int_equal(clcache_sgemm(other, CLCACHE_ROW_MAJOR, CLCACHE_NO_TRANS, CLCACHE_NO_TRANS, n, n, n,
                                       2.0F / (float)n, all, i % 2 * n * n, n, all, 2 * n * n, n, 0, all,
                                       (i + 1) % 2 * n * n, n, i == 9 ? &done : NULL),
                         0);
    clcache_gemm_destroy(other);
    assert_int_equal(
        clEnqueueReadBuffer(unordered, all, CL_TRUE, 0, n * n * sizeof *host, host, 1, &done, NULL), 0);
    for (size_t i = 0; i < n * n; i++)
        assert_true(host[i] == 1024);
    test_free(host);
    clReleaseEvent(done);
    clReleaseMemObject(all);
    clReleaseCommandQueue(unordered);
}

/* Adds (thread + 1) to each element of its own 8 x 8 matrix, many times. */
enum { THREADS = 4, ADDITIONS = 25 };
static cl_mem ones;

static void *add_repeatedly(void *argument)
{
    size_t thread = *(const size_t *)argument;
    int error = 0;
    for (int i = 0; i < ADDITIONS && !error; i++)
        error = clcache_sgemm(gemm, CLCACHE_ROW_MAJOR, CLCACHE_NO_TRANS, CLCACHE_NO_TRANS, 8, 8, thread + 1,
                              1, ones, 0, 8, ones, 0, 8, 1, ones, 64 * (thread + 1), 8, NULL);
    return error ? argument : NULL;
}

static void threads_share_a_handle(void **state)
{
    (void)state;
    if (simulated)
        skip();
    float host[THREADS + 1][64];
    for (size_t i = 0; i < 64 * (THREADS + 1); i++)
        host[i / 64][i % 64] = 1;
    ones = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof host, host, NULL);
    pthread_t threads[THREADS];
    size_t numbers[THREADS];
    for (size_t i = 0; i < THREADS; i++) {
        numbers[i] = i;
        assert_int_equal(pthread_create(&threads[i], NULL, add_repeatedly, &numbers[i]), 0);
    }
    for (size_t i = 0; i < THREADS; i++) {
        void *failed;
        pthread_join(threads[i], &failed);
        assert_null(failed);
    }
    assert_int_equal(clEnqueueReadBuffer(queue, ones, CL_TRUE, 0, sizeof host, host, 0, NULL, NULL), 0);
    for (size_t i = 0; i < 64 * (THREADS + 1); i++)
        assert_int_equal((size_t)host[i / 64][i % 64], 1 + i / 64 * ADDITIONS);
    clReleaseMemObject(ones);
}

static void assert_refused(gemm_call call, int code, const char *word)
{
    cl_event event = (cl_event)&call;
    assert_int_equal(gemm_multiply(gemm, &call, &event), code);
    assert_null(event);
    assert_non_null(strstr(clcache_strerror(code), word));
}

static void bad_arguments_are_named_and_change_nothing(void **state)
{
    (void)state;
    float host[3][24];
    for (size_t i = 0; i < 3 * 24; i++)
        host[i / 24][i % 24] = 7;
    cl_context elsewhere = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_mem foreign = clCreateBuffer(elsewhere, 0, sizeof host, NULL, NULL);
    cl_mem write_only = clCreateBuffer(context, CL_MEM_WRITE_ONLY, sizeof host, NULL, NULL);
    cl_mem in =
        clCreateBuffer(context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, 24 * sizeof(float), host, NULL);
    cl_mem out = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 24 * sizeof(float), host, NULL);
    const gemm_call good = {
        CLCACHE_ROW_MAJOR, CLCACHE_NO_TRANS, CLCACHE_NO_TRANS, 2, 3, 4, 2, 1, 0, {in, 0, 4, 8},
        {in, 0, 3, 12},    {out, 12, 3, 6},  sizeof(float)};
    gemm_call call;
#define REFUSED(change, code, word) (call = good, call.change, assert_refused(call, CLCACHE_##code, word))
    REFUSED(layout = 0, INVALID_LAYOUT, "layout");
    REFUSED(trans_a = 113, INVALID_TRANS_A, "trans_a");
    REFUSED(trans_b = 0, INVALID_TRANS_B, "trans_b");
    REFUSED(a.ld = 3, INVALID_LDA, "lda");
    REFUSED(b.ld = 2, INVALID_LDB, "ldb");
    REFUSED(trans_b = CLCACHE_TRANS, INVALID_LDB, "ldb");
    REFUSED(c.ld = 2, INVALID_LDC, "ldc");
    REFUSED(a.buffer = NULL, INVALID_A, "argument a ");
    REFUSED(a.buffer = write_only, INVALID_A, "argument a ");
    REFUSED(b.buffer = foreign, INVALID_B, "argument b ");
    REFUSED(c.buffer = in, INVALID_C, "argument c ");
    REFUSED(a.offset = 9, A_TOO_SMALL, "buffer a ");
    REFUSED(a.offset = SIZE_MAX, A_TOO_SMALL, "buffer a ");
    REFUSED(m = SIZE_MAX / 4 + 2, A_TOO_SMALL, "buffer a ");
    REFUSED(b.stride = 13, B_TOO_SMALL, "buffer b ");
    REFUSED(b.ld = SIZE_MAX / 3 + 1, B_TOO_SMALL, "buffer b ");
    REFUSED(c.offset = 13, C_TOO_SMALL, "buffer c ");
    REFUSED(c.stride = 0, INVALID_C_STRIDE, "c_stride");
    REFUSED(c.stride = 5, INVALID_C_STRIDE, "c_stride");
    assert_int_equal(gemm_multiply(NULL, &good, NULL), CLCACHE_INVALID_GEMM);
    assert_int_equal(clcache_gemm_set_precision(gemm, 3), CLCACHE_INVALID_ARGUMENT);
    clcache_gemm *none = gemm;
    assert_int_equal(clcache_gemm_create(NULL, NULL, &none), CL_INVALID_COMMAND_QUEUE);
    assert_null(none);
    assert_int_equal(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof host[1], host[1], 0, NULL, NULL), 0);
    assert_memory_equal(host[1], host[0], sizeof host[0]);

    /* Results that interleave without touching are fine. */
    call = good;
    call.c = (gemm_matrix){out, 12, 6, 3};
    assert_int_equal(gemm_multiply(gemm, &call, NULL), 0);
    assert_int_equal(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof host[1], host[1], 0, NULL, NULL), 0);
    for (size_t i = 0; i < 24; i++)
        assert_int_equal((int)host[1][i], i < 12 ? 7 : 4 * 49);
    const cl_mem buffers[] = {foreign, write_only, in, out};
    for (size_t i = 0; i < LENGTH(buffers); i++)
        clReleaseMemObject(buffers[i]);
    clReleaseContext(elsewhere);
}

static void a_product_too_large_to_pack_is_cut_up(void **state)
{
    (void)state;
    clcache_gemm *other = handle_with_packing();
    other->profile.max_scratch = simulated ? 60000 : 400000;
    for (int i = 0; i < (simulated ? 1 : 20); i++) {
        gemm_role role = i % 2 ? ROLE_STAGED_SMALL_HALF : ROLE_PACKED;
        other->forced = &(gemm_route){role, .slices = 1};
        check_shape(other,
                    simulated ? floats(9, 9, 34, 1, 0.5) : random_shape(gemm_roles[role].element_size, 700));
    }
    assert_true(other->scratch_size <= other->profile.max_scratch);
    clcache_gemm_destroy(other);
}

/* Whether a plan has a cut depends on estimates, so this test puts a cut into the plan that the handle has
 * cached. */
static void a_product_may_take_two_routes(void **state)
{
    (void)state;
    for (gemm_input input = 0; input < NUM_INPUTS; input++) {
        clcache_gemm *other = new_handle(queue);
        gemm_case test = case_make(floats(21, 23, 9, -1, 0.5), &seed);
        case_run(&test, other, 8 * FLT_EPSILON);
        gemm_plan *plan = &other->plans.recent[0].plan;
        *plan = (gemm_plan){plan->first, plan->first, 16, input};
        case_run(&test, other, 8 * FLT_EPSILON);
        assert_int_equal(other->plans.count, 1);
        case_free(&test);
        clcache_gemm_destroy(other);
    }
}

/* The clCreateBuffer() below replaces the loader's, to simulate a device whose memory is nearly full. */
static size_t largest_buffer = SIZE_MAX;

cl_mem clCreateBuffer(cl_context owner, cl_mem_flags flags, size_t size, void *host, cl_int *error)
{
    if (size > largest_buffer) {
        *error = CL_MEM_OBJECT_ALLOCATION_FAILURE;
        return NULL;
    }
    cl_mem (*real)(cl_context, cl_mem_flags, size_t, void *, cl_int *);
    *(void **)&real = dlsym(RTLD_NEXT, "clCreateBuffer");
    return real(owner, flags, size, host, error);
}

/* The clSetKernelArg() below replaces the loader's, to count the buffers that are NULL. Mesa 26's llvmpipe
 * crashes on one, even in a kernel that does not use it. */
static size_t null_buffers;

cl_int clSetKernelArg(cl_kernel kernel, cl_uint index, size_t size, const void *value)
{
    bool is_buffer = index == 2 || index == 4 || index == 7 || index == 9;
    if (is_buffer && size == sizeof(cl_mem) && !*(const cl_mem *)value)
        null_buffers++;
    cl_int (*real)(cl_kernel, cl_uint, size_t, const void *);
    *(void **)&real = dlsym(RTLD_NEXT, "clSetKernelArg");
    return real(kernel, index, size, value);
}

static void no_kernel_gets_a_null_buffer(void **state)
{
    (void)state;
    clcache_gemm *fresh = new_handle(queue);
    null_buffers = 0;
    check_shape(fresh, floats(9, 9, 0, 1, 0.5));
    check_shape(fresh, floats(9, 9, 9, 1, 0.5));
    assert_int_equal(null_buffers, 0);
    clcache_gemm_destroy(fresh);
}

static void without_memory_to_pack_the_product_is_still_right(void **state)
{
    (void)state;
    clcache_gemm *other = handle_with_packing();
    other->forced = &(gemm_route){ROLE_PACKED, .slices = 1};
    largest_buffer = 16384;
    check_shape(other, floats(9, 10, 11, 1, 0.5));
    largest_buffer = SIZE_MAX;
    assert_null(other->scratch);
    clcache_gemm_destroy(other);
}

int main(int argc, char **argv)
{
#define TEST(name) cmocka_unit_test_setup(name, reset_handle)
    const struct CMUnitTest tests[] = {
        TEST(random_products_match_the_definition),
        TEST(every_kernel_of_the_device_is_right),
        TEST(the_kernels_of_other_devices_are_right),
        TEST(the_staged_kernel_is_right_in_every_type),
        TEST(work_is_shared_among_any_number_of_cores),
        TEST(empty_sizes_and_zero_scalars_read_nothing),
        TEST(nan_and_infinity_spread_as_in_the_reference),
        TEST(tf32_rounds_to_the_nearest_and_stays_finite),
        TEST(halves_are_summed_in_fp32),
        TEST(calls_keep_their_order_on_an_out_of_order_queue),
        TEST(threads_share_a_handle),
        TEST(bad_arguments_are_named_and_change_nothing),
        TEST(a_product_too_large_to_pack_is_cut_up),
        TEST(a_product_may_take_two_routes),
        TEST(no_kernel_gets_a_null_buffer),
        TEST(without_memory_to_pack_the_product_is_still_right),
        TEST(split_precision_is_as_accurate_as_fp32),
        TEST(a_very_long_sum_is_complete),
        TEST(matrices_may_have_over_2_to_the_31_elements),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, open_device, close_device);
}
