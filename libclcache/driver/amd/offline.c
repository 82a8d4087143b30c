/* AMD's targets. The ROCm runtime lists an "offline device" for each GPU that it knows, in a context that
 * asks for them. We use the one whose name has no feature suffix, since its code runs with any setting of
 * xnack and sramecc. */
#include "driver/isa.h"

#define SET(name, hardware)                   \
    {                                         \
        name, hardware, .family = &amd_family \
    }

enum { CONTEXT_OFFLINE_DEVICES = 0x403F };

static const isa sets[] = {
    SET("gfx1201", "Radeon RX 9070"),       SET("gfx1200", "Radeon RX 9060"),
    SET("gfx1151", "Strix Halo"),           SET("gfx1150", "Radeon 880M, 890M"),
    SET("gfx1103", "Radeon 760M, 780M"),    SET("gfx1102", "Radeon RX 7600"),
    SET("gfx1101", "Radeon RX 7700, 7800"), SET("gfx1100", "Radeon RX 7900"),
    SET("gfx1035", "Radeon 660M, 680M"),    SET("gfx1032", "Radeon RX 6600"),
    SET("gfx1031", "Radeon RX 6700"),       SET("gfx1030", "Radeon RX 6800, 6900"),
    SET("gfx1010", "Radeon RX 5600, 5700"), SET("gfx950", "Instinct MI350"),
    SET("gfx942", "Instinct MI300"),        SET("gfx90a", "Instinct MI200"),
    SET("gfx908", "Instinct MI100"),        SET("gfx906", "Instinct MI50, Radeon VII"),
    SET("gfx900", "Radeon RX Vega"),        {0},
};

static bool is(const device_info *device, const isa *set)
{
    return span_is(buffer_span(&device->name), set->name);
}

/* A real device has a name such as "gfx90a:sramecc+:xnack-". */
static bool runs(const device_info *device, const isa *set)
{
    span rest = buffer_span(&device->name);
    span chip;
    return span_split(&rest, ':', &chip) && span_is(chip, set->name);
}

static void simulate(const isa *set, variable_setter *put)
{
    (void)set;
    put("AMD_COMGR_CACHE", "0");
}

const isa_family amd_family = {
    "Advanced Micro Devices",
    "AMD Accelerated Parallel Processing",
    CL_DEVICE_TYPE_GPU,
    sets,
    "AMD's ROCm runtime, Debian's rocm-opencl-icd, in a release that knows the target",
    /* Unlike a real one, an offline device has no images, claims OpenCL 2.1, and allows no program-scope
     * variables. */
    .unknown_macros = NAMES("__IMAGE_SUPPORT__", "__OPENCL_VERSION__", "CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE",
                            "__amdgcn_feature_", "__amdgcn_target_id__"),
    .is = is,
    .runs = runs,
    .driver = &standard_driver,
    .library = "libamdocl64.so",
    .simulate = simulate,
    .listing_property = CONTEXT_OFFLINE_DEVICES,
};
