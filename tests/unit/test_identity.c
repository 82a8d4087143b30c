/* Identities of devices that no test machine has. A mock answers the queries, through the real loader. */
#include "support.h"

#include "driver/identify.h"
#include "driver/identity.h"
#include "driver/variables.h"

#include <CL/cl_icd.h>
#include <stdlib.h>
#include <string.h>

/* It is its own platform. */
typedef struct {
    const cl_icd_dispatch *functions;
    const char *maker;
    const char *platform;
    cl_device_type type;
    cl_uint ip_version;
} mock;

static cl_int answer(span bytes, void *value, size_t *size)
{
    if (value)
        memcpy(value, bytes.data, bytes.size);
    if (size)
        *size = bytes.size;
    return CL_SUCCESS;
}

static cl_int answer_text(const char *text, void *value, size_t *size)
{
    return answer((span){text, strlen(text) + 1}, value, size);
}

static cl_int CL_API_CALL ask_platform(cl_platform_id id, cl_platform_info query, size_t room, void *value,
                                       size_t *size)
{
    (void)room;
    const mock *self = (const mock *)id;
    return answer_text(query == CL_PLATFORM_VENDOR ? self->maker
                       : query == CL_PLATFORM_NAME ? self->platform
                                                   : "1",
                       value, size);
}

static cl_int CL_API_CALL ask_device(cl_device_id id, cl_device_info query, size_t room, void *value,
                                     size_t *size)
{
    (void)room;
    const mock *self = (const mock *)id;
    switch (query) {
    case CL_DEVICE_PLATFORM:
        return answer((span){(const char *)&id, sizeof(void *)}, value, size);
    case CL_DEVICE_TYPE:
        return answer((span){(const char *)&self->type, sizeof self->type}, value, size);
    case 0x4250: /* CL_DEVICE_IP_VERSION_INTEL */
        return answer((span){(const char *)&self->ip_version, sizeof self->ip_version}, value, size);
    default:
        return answer_text(query == CL_DEVICE_EXTENSIONS ? "cl_intel_device_attribute_query" : "text", value,
                           size);
    }
}

static const cl_icd_dispatch functions = {.clGetPlatformInfo = ask_platform, .clGetDeviceInfo = ask_device};
static const mock pocl = {&functions, "The pocl project", "Intel(R) OpenCL", CL_DEVICE_TYPE_CPU, 0};
static const mock intel_cpu = {&functions, "Intel(R) Corporation", "Intel(R) OpenCL", CL_DEVICE_TYPE_CPU, 0};
static const mock intel_fpga = {&functions, "Intel(R) Corporation", "Intel(R) FPGA Emulation",
                                CL_DEVICE_TYPE_ACCELERATOR, 0};
static const mock intel_gpu = {&functions, "Intel(R) Corporation", "Intel(R) OpenCL Graphics",
                               CL_DEVICE_TYPE_GPU, 1};
static const mock amd = {&functions, "Advanced Micro Devices, Inc.", "AMD APP", CL_DEVICE_TYPE_GPU, 0};
static const mock nvidia = {&functions, "NVIDIA Corporation", "NVIDIA CUDA", CL_DEVICE_TYPE_GPU, 0};

/* As if the driver were loaded in the present environment. */
static device_info identify(const mock *device)
{
    device_info out;
    variables_observe_start();
    assert_int_equal(device_identify((cl_device_id)device, &out), 0);
    return out;
}

static void each_variable_has_its_effect(void **state)
{
    (void)state;
    enum { HARMLESS, KEYED, BYPASS };
    static const struct {
        const mock *device;
        const char *name;
        const char *value;
        int effect;
    } cases[] = {
        {&pocl, "POCL_VERSION", "3.1", HARMLESS},
        {&pocl, "POCL_TBB_GRAIN_SIZE", "8", HARMLESS},
        {&pocl, "POCL_ENABLE_UNINIT", "1", HARMLESS},
        {&pocl, "POCL_DUMP_TASK_GRAPHS", "1", HARMLESS},
        {&pocl, "POCL_LLVM_VERIFY", "1", HARMLESS},
        {&pocl, "POCL_VECTORIZER_REMARKS", "1", HARMLESS},
        {&pocl, "POCL_DEBUG", "all", HARMLESS},
        {&pocl, "CL_CONFIG_USE_VECTORIZER", "False", HARMLESS},
        {&pocl, "POCL_DEBUG_LLVM_OPTS", "unroll-count=2", KEYED},
        {&pocl, "POCL_SIGNED_CHAR", "1", KEYED},
        {&pocl, "POCL_EXTRA_BUILD_FLAGS", "-DA=1 -g", KEYED},
        {&pocl, "POCL_EXTRA_BUILD_FLAGS", "-DA=1\t-Iinc", BYPASS},
        {&pocl, "POCL_EXTRA_BUILD_FLAGS", "-DA=__TIME__", BYPASS},
        {&pocl, "POCL_EXTRA_BUILD_FLAGS", "@more", BYPASS},
        {&pocl, "POCL_BITCODE_FINALIZER", "opt", BYPASS},
        {&pocl, "POCL_PATH_LLVM_SPIRV", "/opt/llvm-spirv", BYPASS},
        {&intel_cpu, "CL_CONFIG_CPU_TBB_NUM_WORKERS", "2", HARMLESS},
        {&intel_cpu, "CL_CONFIG_CPU_FORCE_GLOBAL_MEM_SIZE", "1GB", HARMLESS},
        {&intel_cpu, "DISABLE_INFER_AS", "1", KEYED},
        {&intel_cpu, "CL_CONFIG_REPLACE_IR_AFTER_OPTIMIZER", "a.ll", BYPASS},
        {&intel_fpga, "CL_CONFIG_CHANNEL_DEPTH_EMULATION_MODE", "ignoredepth", KEYED},
        {&intel_gpu, "NEO_CACHE_DIR", "/tmp", HARMLESS},
        {&intel_gpu, "ONEAPI_PVC_SEND_WAR_WA", "0", KEYED},
        {&intel_gpu, "NEOReadDebugKeys", "1", BYPASS},
        {&amd, "AMD_GPU_FORCE_SINGLE_FP_DENORM", "1", KEYED},
        {&amd, "AMD_OCL_BUILD_OPTIONS_APPEND", "-include a.h", BYPASS},
        {&nvidia, "CUDA_CACHE_DISABLE", "1", HARMLESS},
        {&nvidia, "NVCL_USE_SUST_B", "1", KEYED},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        device_info before = identify(cases[i].device);
        assert_int_equal(setenv(cases[i].name, cases[i].value, 1), 0);
        device_info after = identify(cases[i].device);
        assert_int_equal(unsetenv(cases[i].name), 0);
        int effect = after.doubt.text[0]                         ? BYPASS
                     : digest_equal(before.digest, after.digest) ? HARMLESS
                                                                 : KEYED;
        if (before.doubt.text[0] || effect != cases[i].effect)
            fail_msg("%s=%s has the effect %d", cases[i].name, cases[i].value, effect);
        device_info_free(&before);
        device_info_free(&after);
    }
}

static void a_generation_is_checked_and_not_keyed(void **state)
{
    (void)state;
    mock newer = intel_gpu;
    newer.ip_version++;
    device_info first = identify(&intel_gpu);
    device_info second = identify(&newer);
    reason why;
    assert_true(digest_equal(first.digest, second.digest));
    assert_true(identity_passes_checks(buffer_span(&first.stored), &first, NULL));
    assert_false(identity_passes_checks(buffer_span(&first.stored), &second, &why));
    assert_string_equal(why.text, "the entry was made with another IP version");
    assert_true(identity_passes_checks(buffer_span(&first.identity), &second, NULL));
    device_info_free(&first);
    device_info_free(&second);
}

static void stored_properties_hold_no_value(void **state)
{
    (void)state;
    assert_int_equal(setenv("POCL_ANYTHING", "a\tsecret", 1), 0);
    device_info device = identify(&pocl);
    assert_int_equal(unsetenv("POCL_ANYTHING"), 0);
    device_info other = identify(&pocl);
    buffer once = {0};
    buffer twice = {0};
    identity_scrub(buffer_span(&device.identity), &once);
    identity_scrub(buffer_span(&once), &twice);
    assert_string_equal(buffer_text(&once), buffer_text(&twice));
    const span forms[] = {buffer_span(&device.identity), buffer_span(&device.stored), buffer_span(&once)};
    for (size_t i = 0; i < LENGTH(forms); i++) {
        assert_int_equal(span_contains(forms[i], "secret"), i == 0);
        assert_true(identity_is_of(forms[i], &device));
        assert_false(identity_is_of(forms[i], &other));
    }
    buffer_free(&once);
    buffer_free(&twice);
    device_info_free(&device);
    device_info_free(&other);
}

static void a_change_during_a_build_is_noticed(void **state)
{
    (void)state;
    device_info device = identify(&amd);
    assert_true(device_identity_holds(device.id, device.digest, NULL));
    assert_int_equal(setenv("AMD_OCL_BUILD_OPTIONS", "-DA", 1), 0);
    assert_false(device_identity_holds(device.id, device.digest, NULL));
    assert_int_equal(unsetenv("AMD_OCL_BUILD_OPTIONS"), 0);
    assert_false(device_identity_holds(device.id, device.digest, NULL));
    device_info_free(&device);
}

int main(void)
{
    /* The loader has no driver to start. */
    setenv("OCL_ICD_VENDORS", "/dev/null/", 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_variable_has_its_effect),
        cmocka_unit_test(a_generation_is_checked_and_not_keyed),
        cmocka_unit_test(stored_properties_hold_no_value),
        cmocka_unit_test(a_change_during_a_build_is_noticed),
    };
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
