/* The test of matrices with over 2^31 elements, which needs a GPU that has room for them. */
#include "gemm_fixture.h"
#include "gemm_tests.h"

#include <math.h>

/* clEnqueueFillBuffer() faults or hangs on so large a buffer, with NVIDIA's driver 580. */
static void fill(cl_mem target, float value, cl_ulong first, cl_ulong count)
{
    const char *source = "kernel void fill(global float *to, float value, ulong first, ulong count) {"
                         "    for (ulong i = get_global_id(0); i < count; i += get_global_size(0))"
                         "        to[first + i] = value;"
                         "}";
    cl_program program;
    assert_int_equal(clcache_build_source(NULL, context, 0, NULL, source, 0, NULL, &program, NULL), 0);
    cl_kernel kernel = clCreateKernel(program, "fill", NULL);
    clSetKernelArg(kernel, 0, sizeof target, &target);
    clSetKernelArg(kernel, 1, sizeof value, &value);
    clSetKernelArg(kernel, 2, sizeof first, &first);
    clSetKernelArg(kernel, 3, sizeof count, &count);
    assert_int_equal(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){1 << 20}, NULL, 0, NULL, NULL),
                     0);
    clReleaseKernel(kernel);
    clReleaseProgram(program);
}

/* Runs every role for floats twice: once with a huge A, and once with a huge C. The last row of A holds 3,
 * and every other input is 1. */
void matrices_may_have_over_2_to_the_31_elements(void **state)
{
    (void)state;
    enum { LONG = 66000, WIDE = 33000, SHORT = 40 };
    const size_t bytes = (size_t)LONG * WIDE * sizeof(float);
    if (!profile_uses(&gemm->profile, ROLE_PACKED) || gemm->profile.max_scratch < 1 << 30)
        skip();
    cl_mem large = clCreateBuffer(context, 0, bytes, NULL, NULL);
    if (!large)
        skip();
    cl_mem thin = clCreateBuffer(context, 0, LONG * SHORT * sizeof(float), NULL, NULL);
    cl_mem b = clCreateBuffer(context, 0, WIDE * SHORT * sizeof(float), NULL, NULL);
    float *rows = test_malloc(2 * WIDE * sizeof(float));
    fill(b, 1, 0, WIDE * SHORT);
    for (unsigned i = 0; i < 2 * NUM_ROLES; i++) {
        gemm_route route = {i / 2, .slices = 1};
        if (!profile_uses(&gemm->profile, route.role) || gemm_roles[route.role].element_size != 4)
            continue;
        size_t k = i % 2 ? SHORT : WIDE;
        size_t n = i % 2 ? WIDE : SHORT;
        cl_mem a = i % 2 ? thin : large;
        cl_mem c = i % 2 ? large : thin;
        print_message("  %s, %d x %zu x %zu\n", gemm_roles[route.role].name, LONG, n, k);
        fill(a, 1, 0, LONG * k);
        fill(a, 3, (LONG - 1) * k, k);
        fill(c, NAN, 0, LONG * n);
        gemm->forced = &route;
        assert_int_equal(clcache_sgemm(gemm, CLCACHE_ROW_MAJOR, CLCACHE_NO_TRANS, CLCACHE_NO_TRANS, LONG, n,
                                       k, 1, a, 0, k, b, 0, n, 0, c, 0, n, NULL),
                         0);
        for (size_t row = (LONG - 2) % 997; row < LONG; row += 997) {
            assert_int_equal(
                clEnqueueReadBuffer(queue, c, CL_TRUE, row * n * 4, 2 * n * 4, rows, 0, NULL, NULL), 0);
            for (size_t j = 0; j < 2 * n; j++)
                assert_true(rows[j] == (float)(row + j / n == LONG - 1 ? 3 * k : k));
        }
    }
    gemm->forced = NULL;
    test_free(rows);
    clReleaseMemObject(large);
    clReleaseMemObject(thin);
    clReleaseMemObject(b);
}
