/* Defaults, routes and stored tuning. None of these tests compiles a kernel. */
#include "base/wire.h"
#include "gemm/schedule.h"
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

static gemm_profile gpu_of(device_kind kind)
{
    gemm_profile profile;
    profile_for_kind(&profile, kind, kind != OTHER_GPU, true);
    profile.compute_units = 132;
    profile.max_scratch = 1 << 30;
    return profile;
}

/* Row-major, with no transposes and no padding. */
static gemm_problem dense(size_t m, size_t n, size_t k, size_t element_size)
{
    return (gemm_problem){m,
                          n,
                          k,
                          1,
                          .a = {.line_stride = k, .k_stride = 1},
                          .b = {.line_stride = 1, .k_stride = n},
                          .element_size = element_size};
}

static gemm_route route_for(const gemm_profile *profile, gemm_problem problem, clcache_precision precision)
{
    gemm_route route;
    assert_true(route_choose(profile, &problem, precision, &route));
    return route;
}

static gemm_route route_of(const gemm_profile *profile, size_t m, size_t n, size_t k,
                           clcache_precision precision)
{
    return route_for(profile, dense(m, n, k, sizeof(float)), precision);
}

static void floats_go_to_tensor_cores_only_when_asked_for(void **state)
{
    (void)state;
    for (device_kind kind = NVIDIA_AMPERE; kind <= NVIDIA_HOPPER; kind *= 2) {
        gemm_profile profile = gpu_of(kind);
        for (size_t n = 1; n < 10000; n += 1 + n / 2)
            assert_int_equal(gemm_roles[route_of(&profile, 4096, n, 4096, CLCACHE_FP32).role].precision,
                             CLCACHE_FP32);
        assert_int_equal(route_of(&profile, 4096, 4096, 4096, CLCACHE_FP32).role, ROLE_PACKED);
        assert_int_equal(route_of(&profile, 4096, 4096, 4096, CLCACHE_TF32).role,
                         kind == NVIDIA_HOPPER ? ROLE_STAGED_LARGE_TF32 : ROLE_TF32);
        assert_int_equal(route_of(&profile, 4096, 4096, 4096, CLCACHE_SPLIT).role, ROLE_SPLIT);
        assert_int_not_equal(route_of(&profile, 9000, 9000, 100, CLCACHE_SPLIT).role, ROLE_SPLIT);
        assert_int_equal(gemm_roles[route_of(&profile, 9000, 9000, 0, CLCACHE_TF32).role].family,
                         FAMILY_TILED);
        assert_true(route_of(&profile, 64, 64, 4096, CLCACHE_FP32).slices > 1);
    }
    gemm_profile other = gpu_of(OTHER_GPU);
    assert_int_equal(route_of(&other, 4096, 4096, 4096, CLCACHE_TF32).role, ROLE_LARGE);
}

static void each_shape_and_type_finds_its_kernel(void **state)
{
    (void)state;
    gemm_profile profile = gpu_of(NVIDIA_HOPPER);
    assert_int_equal(route_for(&profile, dense(4096, 4096, 4096, 2), CLCACHE_FP32).role,
                     ROLE_STAGED_LARGE_HALF);
    assert_int_equal(route_for(&profile, dense(4096, 4096, 4096, 8), CLCACHE_TF32).role,
                     ROLE_STAGED_LARGE_DOUBLE);

    /* The larger operand must be the one that is not packed. */
    assert_true(route_of(&profile, 64, 11008, 4096, CLCACHE_TF32).swapped);
    assert_false(route_of(&profile, 8192, 128, 8192, CLCACHE_TF32).swapped);

    for (device_kind kind = OTHER_GPU; kind <= NVIDIA_HOPPER; kind *= 2) {
        profile = gpu_of(kind);
        gemm_route route = route_of(&profile, 1, 4096, 4096, CLCACHE_FP32);
        assert_true(route.role == ROLE_THIN && route.swapped);
        assert_int_not_equal(route_for(&profile, dense(484, 160, 246, 2), CLCACHE_FP32).role, ROLE_THIN_HALF);
    }
}

static gemm_plan plan_for(plan_cache *cache, gemm_problem problem, clcache_precision precision)
{
    gemm_profile profile = gpu_of(NVIDIA_HOPPER);
    gemm_plan plan;
    assert_true(plan_choose(cache, &profile, &problem, precision, &plan));
    return plan;
}

static void a_cached_plan_is_the_one_that_would_be_made(void **state)
{
    (void)state;
    plan_cache cache = {0};
    uint64_t seed = 1;
    for (int i = 0; i < 2000; i++) {
        size_t m = random_below(&seed, 2) ? 8 : 3072;
        gemm_problem problem = dense(m, 3072, 3072, 2U << random_below(&seed, 3));
        problem.a.offset = random_below(&seed, 2);
        problem.b.offset = 8 * (size_t)random_below(&seed, 2);
        clcache_precision precision = random_below(&seed, 3);
        gemm_plan made = plan_for(&(plan_cache){0}, problem, precision);
        gemm_plan plan = plan_for(&cache, problem, precision);
        assert_true(plan.first.role == made.first.role && plan.first.time == made.first.time &&
                    plan.length == made.length);
    }
    assert_in_range(cache.count, 1, 1900);
}

/* 132 compute units take 288 tiles in three waves, of which the last is nearly empty. */
static void a_product_is_cut_where_its_last_tiles_would_run_alone(void **state)
{
    (void)state;
    assert_int_equal(plan_for(&(plan_cache){0}, dense(3072, 3072, 3072, 2), CLCACHE_FP32).length, 2816);
    assert_int_equal(plan_for(&(plan_cache){0}, dense(4096, 4096, 4096, 2), CLCACHE_FP32).length, 0);
}

/* gemm_staged.cl copies 16 bytes at a time, which would fault at an address that is not aligned. */
static void only_aligned_operands_are_read_in_place(void **state)
{
    (void)state;
    gemm_problem aligned = dense(64, 64, 64, sizeof(cl_half));
    gemm_route route = {ROLE_STAGED_SMALL_HALF, .slices = 1};
    aligned.batch = 2;
    assert_false(route_packs(route, &aligned, INPUT_A) || route_packs(route, &aligned, INPUT_B));
    gemm_problem odd[] = {aligned, aligned, aligned, aligned, aligned};
    odd[0].a.offset = 4;
    odd[1].a.line_stride = 68;
    odd[2].a = (gemm_operand){.line_stride = 1, .k_stride = 68};
    odd[3].a.batch_stride = 4100;
    odd[4].a.misaligned = true;
    for (size_t i = 0; i < LENGTH(odd); i++)
        assert_true(route_packs(route, &odd[i], INPUT_A));
}

static void a_core_needs_under_a_mebibyte(void **state)
{
    (void)state;
    const gemm_role roles[] = {ROLE_CPU, ROLE_CPU_DOUBLE, ROLE_CPU_HALF};
    for (size_t i = 0; i < LENGTH(roles); i++) {
        gemm_profile profile = {.kind = CPU_512, .compute_units = 1};
        gemm_problem problem = dense(20000, 20000, 20000, gemm_roles[roles[i]].element_size);
        gemm_config *config = &profile.configs[roles[i]];
        gemm_schedule steps;
        for (size_t j = 0; config_at(roles[i], j, config); j++) {
            if (config_valid(roles[i], config, &profile.limits)) {
                assert_true(
                    schedule_make(&profile, &problem, (gemm_route){roles[i], .slices = 1}, 1, &steps));
                assert_in_range(steps.scratch, 1, (1 << 20) - 1);
            }
        }
    }
}

static void a_small_gpu_gets_what_fits(void **state)
{
    (void)state;
    gemm_profile profile = {.limits = {64, 16384, false, false}, .compute_units = 2};
    profile_defaults(&profile, OTHER_GPU);
    assert_int_equal(route_of(&profile, 4096, 4096, 4096, CLCACHE_FP32).role, ROLE_SMALL);
    gemm_route route;
    assert_false(
        route_choose(&profile, &(gemm_problem){8, 8, 8, 1, .element_size = 8}, CLCACHE_FP32, &route));
}

static void the_two_parts_cover_the_problem(void **state)
{
    (void)state;
    const gemm_problem whole = {
        3, 5, (size_t)1 << 31 | 1, 1, 2, 0, .a = {NULL, 7, 1, 3, 0, false}, .b = {NULL, 9, 1, 5, 0, false}};
    gemm_problem first;
    gemm_problem second;
    assert_true(problem_halve(&whole, &first, &second));
    assert_int_equal(first.k + second.k, whole.k);
    assert_int_equal(second.a.offset, 7 + 3 * first.k);
    assert_int_equal(second.b.offset, 9 + 5 * first.k);
    assert_true(first.beta == 0 && second.beta == 1);

    gemm_problem halves = dense(1, 2, 1 << 20, sizeof(cl_half));
    assert_true(problem_halve(&halves, &first, &second) && first.k == halves.k && first.n == 1);
    assert_false(problem_halve(&first, &halves, &second));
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
        assert_memory_equal(loaded.configs, profile.configs, sizeof profile.configs);
    }

    profile.configs[ROLE_CPU] = (gemm_config){{96, 128, 192, 4, 8, 4}};
    assert_int_equal(profile_store(NULL, &profile), 0);
    assert_true(programs_mention(tuned));
}

/* Roles and parameters as release 1.0.0 stored them for an H100. */
static void a_gpus_tuning_from_1_0_0_is_valid(void **state)
{
    (void)state;
    static const struct {
        uint32_t role;
        gemm_config config;
        const char *options;
    } stored[] = {
        {3,
         {{64, 64, 8, 4, 4, 0, 0, 0, 128}},
         "-DREAL=float -DTILE_M=64 -DTILE_N=64 -DTILE_K=8 -DWORK_M=4 -DWORK_N=4 -cl-nv-maxrregcount=128"},
        {6, {{64, 64, 8, 8, 4, 0, 0, 0, 0}}, "-DREAL=double -DTILE_M=64"},
        {7, {{128, 128, 8, 8, 16, 0, 3, 1, 0}}, "-DSTAGES=3 -DAHEAD=1 -DTENSOR=0 -DPARTS=1"},
        {8, {{128, 128, 8, 8, 16, 0, 4, 0, 0}}, "-DSTAGES=4 -DAHEAD=0 -DTENSOR=1 -DPARTS=1"},
        {9, {{128, 128, 8, 8, 16, 0, 2, 1, 0}}, "-DSTAGES=2 -DAHEAD=1 -DTENSOR=1 -DPARTS=2"}};
    gemm_profile profile = gpu_of(NVIDIA_HOPPER);
    for (size_t i = 0; i < LENGTH(stored); i++) {
        assert_true(config_valid(stored[i].role, &stored[i].config, &profile.limits));
        assert_non_null(strstr(config_options(stored[i].role, &stored[i].config, &profile.limits).text,
                               stored[i].options));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(floats_go_to_tensor_cores_only_when_asked_for),
        cmocka_unit_test(each_shape_and_type_finds_its_kernel),
        cmocka_unit_test(a_cached_plan_is_the_one_that_would_be_made),
        cmocka_unit_test(a_product_is_cut_where_its_last_tiles_would_run_alone),
        cmocka_unit_test(only_aligned_operands_are_read_in_place),
        cmocka_unit_test(a_core_needs_under_a_mebibyte),
        cmocka_unit_test(a_small_gpu_gets_what_fits),
        cmocka_unit_test(the_two_parts_cover_the_problem),
        cmocka_unit_test(stored_tuning_is_used_only_when_valid),
        cmocka_unit_test(a_gpus_tuning_from_1_0_0_is_valid),
    };
    return cmocka_run_group_tests(tests, find_cpu, leave_scratch);
}
