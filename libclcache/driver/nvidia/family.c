/* NVIDIA's targets. The number of each is its compute capability, such as 90 for 9.0. */
#include "driver/isa.h"
#include "driver/nvidia/platform.h"

#define SET(capability, hardware)                                           \
    {                                                                       \
        "sm_" #capability, hardware, &nvidia_family, .number = (capability) \
    }

static const isa sets[] = {
    SET(121, "GB10"),
    SET(120, "RTX 50 series"),
    SET(103, "B300"),
    SET(100, "B200"),
    SET(90, "H100, H200"),
    SET(89, "RTX 40 series, L4, L40"),
    SET(86, "RTX 30 series, A10, A40"),
    SET(80, "A100, A30"),
    SET(75, "RTX 20 series, T4"),
    SET(70, "V100"),
    SET(61, "GTX 10 series, P4, P40"),
    SET(60, "P100"),
    SET(52, "GTX 900 series, M60"),
    SET(50, "GTX 750"),
    {0},
};

/* Returns the device's compute capability, or 0 when the device does not report one. */
static unsigned capability_of(const device_info *device)
{
    unsigned number = 0;
    span text = isa_device_property(device, "checked: compute capability");
    for (size_t i = 0; i < text.size; i++)
        number = text.data[i] == '.' ? number : number * 10 + (unsigned)(text.data[i] - '0');
    return number;
}

static bool is(const device_info *device, const isa *set)
{
    return capability_of(device) == set->number;
}

/* A cubin also runs on later GPUs with the same major number. From 9.0 on, though, it may hold instructions
 * that only its own GPU has. */
static bool runs(const device_info *device, const isa *set)
{
    unsigned own = capability_of(device);
    return own == set->number || (own < 90 && own / 10 == set->number / 10 && own > set->number);
}

static cl_platform_id open_platform(const isa *set, reason *why)
{
    return nvidia_platform_open(set->number, why);
}

static const driver compiler_driver = {
    .source_alias = "<kernel>", .keeps_argument_info = true, .complete = nvidia_platform_complete};

const isa_family nvidia_family = {
    "NVIDIA",
    "NVIDIA CUDA",
    CL_DEVICE_TYPE_GPU,
    sets,
    "NVIDIA's compiler libraries: Debian's libnvidia-nvvm4 and libnvidia-ptxjitcompiler1, or conda-forge's "
    "cuda-compat-impl with its folder cuda-compat on LD_LIBRARY_PATH",
    .is = is,
    .runs = runs,
    .driver = &compiler_driver,
    .open_platform = open_platform,
};
