/* Defaults, routes and stored tuning. None of these tests compiles a kernel. */
#include "base/wire.h"
#include "gemm_case.h"
#include "support.h"

#include <stdlib.h>
#include <string.h>

static cl_device_id device;

static int find_cpu(void **state)
{
    if (enter_scratch(state))
        return -1;
    setenv("OCL_ICD_VENDORS", "pocl.icd", 1);
    device = case_device();
    return 0;
}

static gemm_profile h100(void)
{
    gemm_profile profile = {.limits = {1024, 49152, true}, .doubles = true, .compute_units = 132};
    profile_defaults(&profile, NVIDIA_AMPERE);
    return profile;
}

static gemm_route route_of(const gemm_profile *profile, size_t m, size_t n, size_t k,
                           clcache_precision precision)
{
    gemm_route route;
    assert_true(route_choose(profile, &(gemm_problem){m, n, k, 1, .element_size = 4}, precision, &route));
    return route;
}

static void tensor_cores_are_used_only_when_asked_for(void **state)
{
    (void)state;
    gemm_profile profile = h100();
    assert_int_equal(route_of(&profile, 4096, 4096, 4096, CLCACHE_FP32).role, ROLE_PACKED);
    assert_int_equal(route_of(&profile, 4096, 4096, 4096, CLCACHE_TF32).role, ROLE_TF32);
    assert_int_equal(route_of(&profile, 4096, 4096, 4096, CLCACHE_SPLIT).role, ROLE_SPLIT);
    assert_int_not_equal(route_of(&profile, 9000, 9000, 100, CLCACHE_SPLIT).role, ROLE_SPLIT);
    assert_int_equal(gemm_roles[route_of(&profile, 9000, 9000, 0, CLCACHE_TF32).role].family, FAMILY_TILED);
    assert_true(route_of(&profile, 64, 64, 4096, CLCACHE_FP32).slices > 1);

    profile_defaults(&profile, OTHER_GPU);
    assert_int_equal(route_of(&profile, 4096, 4096, 4096, CLCACHE_TF32).role, ROLE_LARGE);
}

static void a_small_gpu_gets_what_fits(void **state)
{
    (void)state;
    gemm_profile profile = {.limits = {64, 16384, false}, .compute_units = 2};
    profile_defaults(&profile, OTHER_GPU);
    assert_int_equal(route_of(&profile, 4096, 4096, 4096, CLCACHE_FP32).role, ROLE_SMALL);
    gemm_route route;
    assert_false(
        route_choose(&profile, &(gemm_problem){8, 8, 8, 1, .element_size = 8}, CLCACHE_FP32, &route));
}

static void halves_cover_the_problem(void **state)
{
    (void)state;
    const gemm_problem whole = {3, 5, (size_t)1 << 31 | 1,     1,
                                2, 0, .a = {NULL, 7, 1, 3, 0}, .b = {NULL, 9, 1, 5, 0}};
    gemm_problem first;
    gemm_problem second;
    problem_halve(&whole, &first, &second);
    assert_int_equal(first.k + second.k, whole.k);
    assert_int_equal(second.a.offset, 7 + 3 * first.k);
    assert_int_equal(second.b.offset, 9 + 5 * first.k);
    assert_true(first.beta == 0 && second.beta == 1);
}

static void collect(void *user, const char *file, const char *options)
{
    buffer_format(user, "%s %s\n", file, options);
}

static bool programs_mention(const char *text)
{
    buffer all = {0};
    assert_int_equal(clcache_gemm_programs(NULL, device, collect, &all), 0);
    bool found = span_contains(buffer_span(&all), text);
    buffer_free(&all);
    return found;
}

/* The stored format, spelled out: every later release must read it. */
static void store_tuning(const char *name, const uint32_t *words, size_t count)
{
    buffer value = {0};
    for (size_t i = 0; i < count; i++)
        put_u32(&value, words[i]);
    assert_int_equal(clcache_setting_put(NULL, name, value.data, value.size), 0);
    buffer_free(&value);
}

static void stored_tuning_is_used_only_when_valid(void **state)
{
    (void)state;
    gemm_profile profile;
    assert_int_equal(profile_load(NULL, device, &profile), 0);
    const char *tuned =
        "gemm_cpu.cl -DREAL=float -DTILE_M=96 -DTILE_N=128 -DTILE_K=192 -DWORK_M=4 -DWORK_N=8 -DWIDTH=4\n";
    const uint32_t good[] = {1, 0, 96, 128, 192, 4, 8, 4, 0, 0, 0};
    assert_false(programs_mention(tuned));
    store_tuning(profile.setting, good, LENGTH(good));
    assert_true(programs_mention(tuned));

    gemm_profile loaded;
    for (size_t i = 0; i < 3 * LENGTH(good); i++) {
        uint32_t bad[LENGTH(good)];
        memcpy(bad, good, sizeof bad);
        bool truncated = i < LENGTH(good);
        if (!truncated)
            bad[i % LENGTH(good)] += i < 2 * LENGTH(good) ? 3 : 1U << 31;
        store_tuning(profile.setting, bad, truncated ? i : LENGTH(good));
        assert_int_equal(profile_load(NULL, device, &loaded), 0);
        assert_memory_equal(loaded.variants, profile.variants, sizeof profile.variants);
    }

    profile.variants[ROLE_CPU] = (gemm_variant){{96, 128, 192, 4, 8, 4}};
    assert_int_equal(profile_store(NULL, &profile), 0);
    assert_true(programs_mention(tuned));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tensor_cores_are_used_only_when_asked_for),
        cmocka_unit_test(a_small_gpu_gets_what_fits),
        cmocka_unit_test(halves_cover_the_problem),
        cmocka_unit_test(stored_tuning_is_used_only_when_valid),
    };
    return cmocka_run_group_tests(tests, find_cpu, leave_scratch);
}
