/* Tests of rounding and of special values. */
#include "gemm_fixture.h"
#include "gemm_tests.h"

#include <float.h>
#include <math.h>

/* The special values lie next to a kernel's padding, which must neither turn an infinity into a NaN nor
 * spread one. */
static void check_special_values(size_t element_size)
{
    gemm_call shape = floats(21, 35, simulated ? 9 : 141, -1, 0.5);
    shape.element_size = element_size;
    gemm_case test = case_make(shape, &seed);
    *case_a(&test, 0, 20, shape.k - 1) = INFINITY;
    *case_a(&test, 0, 3, 0) = NAN;
    *case_b(&test, 0, shape.k - 1, 34) = -INFINITY;
    *case_b(&test, 0, shape.k - 1, 7) = 0;
    *case_b(&test, 0, 2, 11) = NAN;
    *case_c(&test, 0, 5, 5) = NAN;
    *case_c(&test, 0, 6, 34) = INFINITY;
    case_run(&test, gemm, epsilon_for(gemm, &shape));
    case_free(&test);
}

void nan_and_infinity_spread_as_in_the_reference(void **state)
{
    (void)state;
    for (gemm_role role = 0; role < NUM_ROLES; role++) {
        gemm_route route = {role, .slices = 1};
        gemm->forced = &route;
        for (int i = 0; profile_uses(&gemm->profile, role) && i < (simulated ? 1 : 8); i++) {
            route.swapped = i % 2;
            check_special_values(gemm_roles[role].element_size);
        }
    }
}

/* Multiplies 1 by values that are close to a tie or to the end of the range. */
void tf32_rounds_to_the_nearest_and_stays_finite(void **state)
{
    (void)state;
    static const double values[][2] = {{1 + 0x1.1p-11, 1 + 0x1p-10}, {-1 - 0x1.1p-11, -1 - 0x1p-10},
                                       {1 + 0x1.Fp-12, 1},           {2 - 0x1p-12, 2},
                                       {FLT_MAX, 0x1.FFCp127},       {-FLT_MAX, -0x1.FFCp127}};
    size_t tried = 0;
    for (gemm_role role = 0; role < NUM_ROLES; role++) {
        if (!profile_uses(&gemm->profile, role) || gemm_roles[role].precision != CLCACHE_TF32)
            continue;
        for (size_t i = 0; i < 2 * LENGTH(values); i++, tried++) {
            float host[12] = {(float)values[i / 2][0], [4] = 1};
            cl_mem all = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof host, host, NULL);
            gemm->forced = &(gemm_route){role, 1, .swapped = i % 2};
            assert_int_equal(clcache_sgemm(gemm, CLCACHE_ROW_MAJOR, CLCACHE_NO_TRANS, CLCACHE_NO_TRANS, 1, 1,
                                           1, 1, all, 0, 1, all, 4, 1, 0, all, 8, 1, NULL),
                             0);
            assert_int_equal(clEnqueueReadBuffer(queue, all, CL_TRUE, 0, sizeof host, host, 0, NULL, NULL),
                             0);
            assert_true(host[8] == values[i / 2][1]);
            clReleaseMemObject(all);
        }
    }
    if (tried == 0)
        skip();
}

/* Halfway through k, each sum is far larger than any half. The second half of k cancels nearly all of it. */
void halves_are_summed_in_fp32(void **state)
{
    (void)state;
    gemm_call shape = floats(1, 2, on_oclgrind ? 64 : 70000, 1, 0);
    shape.element_size = sizeof(cl_half);
    for (gemm_role role = 0; role < NUM_ROLES; role++) {
        if (!profile_uses(&gemm->profile, role) || gemm_roles[role].element_size != sizeof(cl_half))
            continue;
        gemm_case test = case_make(shape, &seed);
        for (size_t i = 0; i < shape.k; i++) {
            *case_a(&test, 0, 0, i) = i < shape.k / 2 ? 64 : -64;
            *case_b(&test, 0, i, 0) = *case_b(&test, 0, i, 1) = i ? 64 : 65;
        }
        gemm->forced = &(gemm_route){role, .slices = 1};
        assert_true(case_run(&test, gemm, 0) == 0);
        case_free(&test);
    }
}

void split_precision_is_as_accurate_as_fp32(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        double a_scale, b_scale, shift;
        int spread; /* of the exponents */
    } inputs[] = {{"tiny A", 1e-37, 1e10, 0, 1},  {"uniform", 1, 1, 0, 1},
                  {"positive", 1, 1, 1, 1},       {"wide", 1, 1, 0, 20},
                  {"huge A", 3.4e38, 1e-9, 0, 1}, {"tiny C", 1e-20, 1e-20, 0, 1}};
    clcache_gemm *other = handle_with_packing();
    for (size_t k = simulated ? 8 : 256; k <= (simulated ? 8 : 16384); k *= 8) {
        for (size_t i = 0; i < (simulated ? 1 : LENGTH(inputs)); i++) {
            gemm_call shape = floats(64, 64, k, 1, 0);
            gemm_case test = case_make(shape, &seed);
            for (size_t j = 0; j < test.a.count; j++)
                test.a.values[j] =
                    ldexp(test.a.values[j] + inputs[i].shift, -(int)j % inputs[i].spread) * inputs[i].a_scale;
            for (size_t j = 0; j < test.b.count; j++)
                test.b.values[j] =
                    ldexp(test.b.values[j] + inputs[i].shift, -(int)j % inputs[i].spread) * inputs[i].b_scale;
            other->forced = &(gemm_route){ROLE_MEDIUM, .slices = 1};
            double fp32 = case_run(&test, other, epsilon_for(other, &shape));
            other->forced = &(gemm_route){ROLE_SPLIT, .slices = 1};
            double split = case_run(&test, other, epsilon_for(other, &shape));
            print_message("  k = %zu, %s: %.2f times the error of FP32\n", k, inputs[i].name, split / fp32);
            assert_true(split <= 2 * fp32);
            case_free(&test);
        }
    }
    clcache_gemm_destroy(other);
}

void a_very_long_sum_is_complete(void **state)
{
    (void)state;
    if (on_oclgrind)
        skip();
    gemm->forced = &(gemm_route){profile_uses(&gemm->profile, ROLE_CPU) ? ROLE_CPU : ROLE_SMALL, .slices = 1};
    gemm_case test = case_make(floats(1, 1, 1200000, 1, 0), &seed);
    case_run(&test, gemm, 4 * FLT_EPSILON);
    case_free(&test);
}
