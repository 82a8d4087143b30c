#include "gemm/profile.h"

#include "base/wire.h"

#include <CL/cl_ext.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TUNING_VERSION = 1, MAX_TUNING_SIZE = 4096 };

/* NVIDIA's driver 580 reports 48 KiB of local memory for an H100, but builds and runs kernels that use up to
 * 227 KiB. */
enum { HOPPER_DRIVER = 580, HOPPER_LOCAL_MEMORY = 227 << 10 };

#define NVIDIA (NVIDIA_AMPERE | NVIDIA_HOPPER)
#define ANY_GPU (OTHER_GPU | NVIDIA)

static const struct {
    unsigned kinds;
    gemm_role role;
    gemm_config config;
} defaults[] = {
    {CPU_512, ROLE_CPU, {{192, 256, 512, 6, 64, 16}}},
    {CPU_256, ROLE_CPU, {{48, 192, 256, 6, 16, 8}}},
    {CPU_128, ROLE_CPU, {{48, 192, 256, 6, 8, 4}}},
    {CPU_512, ROLE_CPU_DOUBLE, {{96, 256, 256, 6, 32, 8}}},
    {CPU_256, ROLE_CPU_DOUBLE, {{48, 96, 256, 6, 8, 4}}},
    {CPU_128, ROLE_CPU_DOUBLE, {{48, 96, 256, 6, 4, 2}}},
    {CPU_512, ROLE_CPU_HALF, {{96, 256, 256, 6, 64, 16}}},
    {CPU_256, ROLE_CPU_HALF, {{48, 192, 256, 6, 16, 8}}},
    {CPU_128, ROLE_CPU_HALF, {{48, 192, 256, 6, 8, 4}}},
    {ANY_GPU, ROLE_SMALL, {{32, 32, 16, 4, 4}}},
    {ANY_GPU, ROLE_MEDIUM, {{64, 64, 16, 8, 4}}},
    {ANY_GPU, ROLE_LARGE, {{128, 64, 16, 8, 4}}},
    {ANY_GPU, ROLE_SMALL_DOUBLE, {{32, 32, 8, 4, 4}}},
    {OTHER_GPU | NVIDIA_AMPERE, ROLE_LARGE_DOUBLE, {{64, 64, 8, 8, 4}}},
    {ANY_GPU, ROLE_SMALL_HALF, {{32, 32, 16, 4, 4}}},
    {OTHER_GPU, ROLE_LARGE_HALF, {{64, 64, 16, 8, 4}}},
    {ANY_GPU, ROLE_THIN, {{16, 4, 256, 4, 4}}},
    {ANY_GPU, ROLE_THIN_DOUBLE, {{16, 4, 256, 4, 4}}},
    {ANY_GPU, ROLE_THIN_HALF, {{16, 4, 256, 4, 4}}},
    {NVIDIA, ROLE_PACKED, {{128, 128, 8, 8, 16, [STAGES] = 3, [AHEAD] = 1}}},
    {NVIDIA_AMPERE, ROLE_TF32, {{128, 128, 8, 8, 16, [STAGES] = 4}}},
    {NVIDIA, ROLE_SPLIT, {{128, 128, 8, 8, 16, [STAGES] = 2, [AHEAD] = 1}}},
    {NVIDIA_AMPERE, ROLE_STAGED_SMALL_HALF, {{64, 64, 64, 4, 8, [STAGES] = 2}}},
    {NVIDIA_HOPPER, ROLE_STAGED_SMALL, {{32, 32, 32, 4, 4, [STAGES] = 4}}},
    {NVIDIA_HOPPER, ROLE_STAGED_LARGE, {{64, 64, 32, 4, 8, [STAGES] = 3}}},
    {NVIDIA_HOPPER, ROLE_STAGED_SMALL_TF32, {{64, 64, 32, 2, 16, [STAGES] = 6}}},
    {NVIDIA_HOPPER, ROLE_STAGED_MEDIUM_TF32, {{64, 128, 32, 2, 32, [STAGES] = 4}}},
    {NVIDIA_HOPPER, ROLE_STAGED_LARGE_TF32, {{128, 256, 32, 2, 64, [STAGES] = 4}}},
    {NVIDIA_HOPPER, ROLE_STAGED_SMALL_HALF, {{64, 64, 64, 2, 16, [STAGES] = 6}}},
    {NVIDIA_HOPPER, ROLE_STAGED_MEDIUM_HALF, {{64, 128, 64, 2, 32, [STAGES] = 4}}},
    {NVIDIA_HOPPER, ROLE_STAGED_LARGE_HALF, {{128, 256, 64, 2, 64, [STAGES] = 4}}},
    {NVIDIA_HOPPER, ROLE_STAGED_SMALL_DOUBLE, {{64, 32, 16, 4, 4, [STAGES] = 4}}},
    {NVIDIA_HOPPER, ROLE_STAGED_LARGE_DOUBLE, {{128, 64, 16, 4, 16, [STAGES] = 4}}},
};

void profile_defaults(gemm_profile *profile, device_kind kind)
{
    memset(profile->configs, 0, sizeof profile->configs);
    profile->limits.hopper = kind == NVIDIA_HOPPER;
    for (size_t i = 0; i < LENGTH(defaults); i++) {
        gemm_role role = defaults[i].role;
        if ((defaults[i].kinds & kind) &&
            (profile->doubles || gemm_roles[role].element_size < sizeof(double)) &&
            config_valid(role, &defaults[i].config, &profile->limits))
            profile->configs[role] = defaults[i].config;
    }
}

void profile_for_kind(gemm_profile *profile, device_kind kind, bool nvidia, bool doubles)
{
    *profile = (gemm_profile){.kind = kind, .doubles = doubles, .limits.nvidia = nvidia};
    profile->limits.max_threads = nvidia ? 1024 : 256;
    profile->limits.local_memory = kind == NVIDIA_HOPPER ? HOPPER_LOCAL_MEMORY : nvidia ? 48 << 10 : 64 << 10;
    profile_defaults(profile, kind);
}

/* Gives zeros if the device does not answer, for example to a query of another vendor's. */
static void ask(cl_device_id device, cl_device_info name, void *value, size_t size)
{
    if (clGetDeviceInfo(device, name, size, value, NULL) != CL_SUCCESS)
        memset(value, 0, size);
}

static device_kind kind_of(cl_device_id device, cl_device_type type, bool nvidia)
{
    cl_uint width;
    ask(device, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT, &width, sizeof width);
    /* Oclgrind and llvmpipe are CPUs, but run work-items as a GPU does. They report a width of 1. */
    if ((type & CL_DEVICE_TYPE_CPU) && width >= 4)
        return width >= 16 ? CPU_512 : width >= 8 ? CPU_256 : CPU_128;

    if (!nvidia)
        return OTHER_GPU;
    cl_uint major;
    cl_uint minor;
    char driver[64];
    ask(device, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV, &major, sizeof major);
    ask(device, CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV, &minor, sizeof minor);
    ask(device, CL_DRIVER_VERSION, driver, sizeof driver);
    if (major == 9 && minor == 0 && strtol(driver, NULL, 10) >= HOPPER_DRIVER)
        return NVIDIA_HOPPER;
    return major >= 8 ? NVIDIA_AMPERE : OTHER_GPU;
}

/* PoCL starts a CPU's name with its threading back end and LLVM's name for the CPU: "pthread-haswell-..." in
 * 3.1, and "cpu-haswell-..." in 7.1. Those prefixes are dropped, so that tuning outlives an upgrade. */
static const char *without_prefixes(const char *name)
{
    size_t length;
    while (length = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_"), name[length] == '-')
        name += length + 1;
    return name;
}

/* Makes a device's default profile. */
static int describe(cl_device_id device, gemm_profile *profile)
{
    *profile = (gemm_profile){0};
    cl_device_type type;
    int error = clGetDeviceInfo(device, CL_DEVICE_TYPE, sizeof type, &type, NULL);
    if (error)
        return error;

    cl_platform_id platform;
    cl_uint units;
    cl_ulong max_buffer;
    cl_device_fp_config doubles;
    char name[200];
    char platform_name[100] = "";
    ask(device, CL_DEVICE_PLATFORM, &platform, sizeof platform);
    ask(device, CL_DEVICE_NAME, name, sizeof name);
    ask(device, CL_DEVICE_MAX_COMPUTE_UNITS, &units, sizeof units);
    ask(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE, &max_buffer, sizeof max_buffer);
    ask(device, CL_DEVICE_DOUBLE_FP_CONFIG, &doubles, sizeof doubles);
    ask(device, CL_DEVICE_MAX_WORK_GROUP_SIZE, &profile->limits.max_threads, sizeof(size_t));
    ask(device, CL_DEVICE_LOCAL_MEM_SIZE, &profile->limits.local_memory, sizeof(cl_ulong));
    clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof platform_name - 1, platform_name, NULL);
    profile->limits.nvidia = strcmp(platform_name, "NVIDIA CUDA") == 0;
    profile->compute_units = units ? units : 1;
    profile->max_scratch = max_buffer / 4 < 1 << 30 ? max_buffer / 4 : 1 << 30;

    profile->doubles = doubles != 0;
    profile->kind = kind_of(device, type, profile->limits.nvidia);
    bool hopper = profile->kind == NVIDIA_HOPPER;
    if (hopper)
        profile->limits.local_memory = HOPPER_LOCAL_MEMORY;

    /* The name must not depend on the driver's version, and for an H100 the kind does. So an H100 is always
     * named as NVIDIA_AMPERE. */
    snprintf(profile->setting, sizeof profile->setting, "gemm/%s/%s/%d", platform_name,
             type & CL_DEVICE_TYPE_CPU ? without_prefixes(name) : name,
             hopper ? NVIDIA_AMPERE : profile->kind);
    profile_defaults(profile, profile->kind);
    return 0;
}

/* Stored tuning is a list of u32 values: the version, and then each role's number and parameters. */
int profile_load(clcache *cache, cl_device_id device, gemm_profile *profile)
{
    char stored[MAX_TUNING_SIZE];
    size_t size = sizeof stored;
    int error = describe(device, profile);
    if (error || clcache_setting_get(cache, profile->setting, stored, &size) != 0)
        return error;

    reader in = {.rest = {stored, size}};
    if (take_u32(&in) != TUNING_VERSION)
        return 0;
    while (in.rest.size > 0 && !in.overrun) {
        uint32_t role = take_u32(&in);
        gemm_config config;
        for (size_t i = 0; i < NUM_PARAMETERS; i++)
            config.of[i] = take_u32(&in);
        if (!in.overrun && role < NUM_ROLES && profile_uses(profile, role) &&
            config_valid(role, &config, &profile->limits))
            profile->configs[role] = config;
    }
    return 0;
}

int profile_store(clcache *cache, const gemm_profile *profile)
{
    buffer out = {0};
    put_u32(&out, TUNING_VERSION);
    for (gemm_role role = 0; role < NUM_ROLES; role++) {
        if (!profile_uses(profile, role))
            continue;
        put_u32(&out, role);
        for (size_t i = 0; i < NUM_PARAMETERS; i++)
            put_u32(&out, profile->configs[role].of[i]);
    }
    int error =
        out.failed ? CL_OUT_OF_HOST_MEMORY : clcache_setting_put(cache, profile->setting, out.data, out.size);
    buffer_free(&out);
    return error;
}
