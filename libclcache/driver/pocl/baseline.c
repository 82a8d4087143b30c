/* PoCL's targets, which are baselines: levels of x86-64 for each of which a distribution's PoCL has a kernel
 * library. A variable makes PoCL compile for a baseline. The code then runs on any CPU that has the
 * baseline's features, with the same build of PoCL. */
#include "driver/isa.h"
#include "driver/pocl/pocl.h"

#include <string.h>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#define VARIABLE "POCL_KERNELLIB_NAME"
#define HASH_MARK " HSTR: "

/* A baseline's number has a bit for each level that it includes. A level covers every feature that LLVM may
 * use for the CPU that PoCL names, which is more than PoCL itself checks for. */
enum {
    SSE2 = 1,
    SSSE3 = SSE2 | 2, /* with SSE3 and CMPXCHG16B */
    SSE41 = SSSE3 | 4,
    AVX = SSE41 | 8, /* with SSE4.2, POPCNT and PCLMUL */
    F16C = AVX | 16,
    FMA4 = AVX | 32,    /* with XOP, SSE4a, LZCNT and AES */
    AVX2 = F16C | 64,   /* with FMA, BMI, BMI2, LZCNT and MOVBE */
    AVX512 = AVX2 | 128 /* F, CD, BW, DQ and VL, with AES */
};

static const isa sets[] = {
    {"avx512", "Skylake-SP, Zen 4 and later", &pocl_family, AVX512, .aliases = NAMES("skylake-avx512")},
    {"avx2", "Haswell, Zen and later", &pocl_family, AVX2, .aliases = NAMES("haswell")},
    {"avx_fma4", "Bulldozer to Excavator", &pocl_family, FMA4, .aliases = NAMES("bdver1")},
    {"avx_f16c", "Ivy Bridge and later", &pocl_family, F16C, .aliases = NAMES("ivybridge")},
    {"avx", "Sandy Bridge and later", &pocl_family, AVX, .aliases = NAMES("sandybridge")},
    {"sse41", "Penryn and later", &pocl_family, SSE41, .aliases = NAMES("penryn")},
    {"ssse3", "Core 2 and later", &pocl_family, SSSE3, .aliases = NAMES("core2")},
    {"sse2", "any x86-64 CPU", &pocl_family, SSE2, .aliases = NAMES("x86-64", "athlon64")},
    {0},
};

/* Sets the bit of each level whose additional features this CPU has. */
static unsigned read_host_features(void)
{
#if defined(__x86_64__)
#define HAS(name) __builtin_cpu_supports(name)
    unsigned unused = 0;
    unsigned basic = 0;
    unsigned extended = 0;
    __get_cpuid(1, &unused, &unused, &basic, &unused);
    __get_cpuid(0x80000001, &unused, &unused, &extended, &unused);
    bool counts_zeros = extended & bit_LZCNT;
    const bool levels[] = {
        true,
        HAS("sse3") && HAS("ssse3") && (basic & bit_CMPXCHG16B),
        HAS("sse4.1"),
        HAS("avx") && HAS("sse4.2") && HAS("popcnt") && HAS("pclmul"),
        basic & bit_F16C,
        HAS("fma4") && HAS("xop") && HAS("sse4a") && HAS("aes") && counts_zeros,
        HAS("avx2") && HAS("fma") && HAS("bmi") && HAS("bmi2") && counts_zeros && (basic & bit_MOVBE),
        HAS("avx512f") && HAS("avx512cd") && HAS("avx512bw") && HAS("avx512dq") && HAS("avx512vl") &&
            HAS("aes"),
    };
    unsigned features = 0;
    for (size_t i = 0; i < LENGTH(levels); i++)
        features |= (unsigned)levels[i] << i;
    return features;
#else
    return 0;
#endif
}

/* The answer is kept, because each CPUID instruction takes microseconds in a virtual machine. */
static unsigned host_features(void)
{
    static _Atomic unsigned known;
    if (!known)
        known = read_host_features();
    return known;
}

/* Returns the text that PoCL hashes to tell its devices apart, such as "cpu-x86_64-pc-linux-gnu-haswell". */
static span hashed_text(const device_info *device)
{
    span version = isa_device_property(device, "device version");
    const char *mark = memmem(version.data, version.size, HASH_MARK, strlen(HASH_MARK));
    return mark ? span_from(version, (size_t)(mark - version.data) + strlen(HASH_MARK)) : span_of("");
}

static bool is(const device_info *device, const isa *set)
{
    span text = hashed_text(device);
    for (const char *const *cpu = set->aliases; *cpu; cpu++) {
        size_t size = strlen(*cpu);
        if (text.size > size && text.data[text.size - size - 1] == '-' &&
            span_is(span_from(text, text.size - size), *cpu))
            return span_contains(isa_device_property(device, "platform version"), "DISTRO");
    }
    return false;
}

/* If the application has chosen a baseline with the variable, it gets no code for a higher one. */
static bool runs(const device_info *device, const isa *set)
{
    const isa *named = isa_find(isa_device_property(device, "variable " VARIABLE));
    unsigned features = host_features() & (named && named->family == &pocl_family ? named->number : ~0U);
    return (set->number & features) == set->number;
}

/* Seals the binary, so that PoCL cannot add code for this host's CPU to it, and gives it this device's hash,
 * without which PoCL would refuse it. */
static bool fit_binary(const device_info *device, span binary, bool is_object, buffer *out)
{
    enum { HASH_AT = 8 };
    pocl_archive archive;
    bool known = pocl_archive_read(binary, &archive);
    if (known && !is_object)
        pocl_seal(&archive, CODE_STRICT);
    if (known)
        pocl_archive_write(&archive, NULL, out);
    else
        buffer_add_span(out, binary);
    pocl_archive_free(&archive);

    /* This is the hash that pocl_binary_get_device_id() computes. */
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    span text = hashed_text(device);
    for (size_t i = 0; i < text.size; i++)
        hash = hash * UINT64_C(0x100000001b3) ^ (uint64_t)text.data[i];
    for (size_t i = 0; known && !out->failed && i < sizeof hash; i++)
        out->data[HASH_AT + i] = (char)(hash >> 8 * i);
    return (known || is_object) && !out->failed;
}

static void simulate(const isa *set, variable_setter *put)
{
    put(VARIABLE, set->name);
}

const isa_family pocl_family = {
    "The pocl project",
    "Portable Computing Language",
    CL_DEVICE_TYPE_CPU,
    sets,
    "a PoCL with kernel libraries for several CPUs, such as Debian's pocl-opencl-icd, on a CPU that runs the "
    "target",
    .driver_properties = NAMES("platform version", "driver version", "driver build"),
    .own_variables = NAMES("variable " VARIABLE),
    .model_macros = NAMES(
        "__SSE", "__SSSE3", "__AVX", "__EVEX", "__FMA", "__F16C", "__XOP", "__BMI", "__POPCNT", "__LZCNT",
        "__MOVBE", "__PCLMUL", "__AES", "__ADX", "__CRC32", "__RDRND", "__RDSEED", "__XSAVE", "__FSGSBASE",
        "__PRFCHW", "__3dNOW", "__LAHF", "__CLFLUSH", "__CLWB", "__PKU", "__INVPCID", "__LWP",
        "__GCC_HAVE_SYNC_COMPARE_AND_SWAP_16", "__tune_", "__k8", "__core", "__bdver", "__skx"),
    .is = is,
    .runs = runs,
    .fit_binary = fit_binary,
    .driver = &pocl_cpu_driver,
    .simulate = simulate,
};
