/* The rows of the table of vendors. The lists of variables come from each driver's source code, or from the
 * strings in its library. A variable whose effect is unknown is keyed. */
#include "driver/vendor.h"

#include "driver/intel/debugging.h"
#include "recipe/recipe.h"

#include <stdlib.h>
#include <string.h>

#define ANY_WORKDIR (PLACE_WORKDIR_OF_SOURCE | PLACE_WORKDIR)

/* ---- PoCL ---- */

static const char *const pocl_harmless[] = {
    /* Threads, memory and the choice of devices. */
    "POCL_AFFINITY=", "POCL_CPU_MAX_CU_COUNT=", "POCL_CPU_MIN_CU_COUNT=", "POCL_MAX_COMPUTE_UNITS=",
    "POCL_MAX_PTHREAD_COUNT=", "POCL_PTHREAD_MIN_THREADS=", "POCL_TBB_DEV_PER_NUMA_NODE=",
    "POCL_TBB_GRAIN_SIZE=", "POCL_TBB_PARTITIONER=", "POCL_MEMORY_LIMIT=", "POCL_DEVICES=", "POCL_DISCOVERY=",
    "POCL_ENABLE_UNINIT=", "POCL_STARTUP_DELAY=", "POCL_SIGFPE_HANDLER=", "POCL_SIGUSR2_HANDLER=",
    "POCL_CUDA_DISABLE_QUEUE_THREADS=", "POCL_REMOTE_DHT_", "POCL_REMOTE_SEARCH_DOMAINS=",
    /* Its own cache. */
    "POCL_BINARY_SPECIALIZE_WG=", "POCL_CACHE_DIR=", "POCL_KERNEL_CACHE=",
    "POCL_LEAVE_KERNEL_COMPILER_TEMP_FILES=",
    /* Checks and reports. */
    "POCL_DEBUG=", "POCL_DEBUG_LLVM_PASSES=", "POCL_DUMP_TASK_GRAPHS=", "POCL_LLVM_VERIFY=",
    "POCL_VECTORIZER_REMARKS=", "POCL_TRACING=", "POCL_TRACING_FILTER=", "POCL_TRACING_OPT=",
    "POCL_TRAFFIC_LOG_DIR=", "POCL_CUDA_DUMP_NVVM=", "POCL_CUDA_VERIFY_MODULE=", "POCL_VULKAN_VALIDATE=",
    /* Set by container images and module systems, and read by no PoCL. */
    "POCL_VERSION=", "POCL_ROOT=", "POCL_HOME=", "POCL_DIR=", "POCL_PREFIX=", NULL};

#define POCL_VARIABLES                                                      \
    .harmless = pocl_harmless, .options = NAMES("POCL_EXTRA_BUILD_FLAGS="), \
    .unkeyed = NAMES("POCL_BITCODE_FINALIZER=", "POCL_PATH_", "POCL_ARGS_", "POCL_BUILDING=1")

static const variable_rules pocl_cpu_variables = {.counted = NAMES("POCL_"), POCL_VARIABLES};

/* PoCL's Level Zero back end uses Intel's graphics compiler, which reads the IGC_ variables. */
static const variable_rules pocl_variables = {.counted = NAMES("POCL_", "IGC_"), POCL_VARIABLES};

/* Only a "DISTRO" build of PoCL, which has kernel libraries for several CPUs, honours the variable. */
static bool pocl_has_fixed_target(span platform_version)
{
    const char *name = getenv("POCL_KERNELLIB_NAME");
    return name && *name && span_contains(platform_version, "DISTRO");
}

bool vendor_names_baseline(span name, span value)
{
    return span_is(name, "POCL_KERNELLIB_NAME") &&
           list_contains(
               NAMES("generic", "sse2", "ssse3", "sse41", "avx", "avx_f16c", "avx_fma4", "avx2", "avx512"),
               value);
}

#define POCL                                                                                 \
    .maker = "The pocl project", .platform = "Portable Computing Language",                  \
    .skips_quoted_folders = "PoCL 3.", .strips_quotes = true, .strips_escaped_quotes = true, \
    .splits_definitions_at_any_space = true

static const vendor pocl_cpu = {POCL, .variables = &pocl_cpu_variables, .type = CL_DEVICE_TYPE_CPU,
                                .driver = &pocl_cpu_driver, .has_fixed_target = pocl_has_fixed_target};
static const vendor pocl = {POCL, .variables = &pocl_variables, .driver = &pocl_driver};

/* ---- NVIDIA ---- */

/* NVIDIA's compiler libraries have the driver's own version, which is in the key already. */
static const vendor nvidia = {
    "NVIDIA", "NVIDIA", .driver = &nvidia_driver,
    .variables = &(const variable_rules){
        .counted =
            NAMES("CUDA_FORCE_", "CUDA_DISABLE_", "CUDA_PREFER_FAMILY_", "CUDA_TEST_", "NVCL_", "NVVM_"),
        .harmless =
            NAMES("CUDA_FORCE_PRELOAD_LIBRARIES=", "CUDA_DISABLE_PERF_BOOST=", "CUDA_DISABLE_MEMPOOL_",
                  "CUDA_DISABLE_PCI_TOPOLOGY_CHECK=", "NVCL_ENABLE_CLOCK_BOOST="),
    }};

/* ---- Intel ---- */

static const vendor intel_gpu = {
    "Intel",
    "Intel",
    .type = CL_DEVICE_TYPE_GPU,
    .driver = &standard_driver,
    .variables =
        &(const variable_rules){
            .counted = NAMES("IGC_", "NEO_", "NEOReadDebugKeys=", "Override", "ONEAPI_PVC_SEND_WAR_WA=",
                             "ZET_ENABLE_PROGRAM_", "ZEX_NUMBER_OF_CCS=", "EnableLEO="),
            .harmless = NAMES("NEO_CACHE_"),
            .unkeyed = NAMES("IGC_ShaderOverride"),
        },
    .examine = intel_examine_debugging,
    .unkeyed_files = NAMES("igdrcl.config", "neo.config", "/tmp/IntelIGC/debugFlags/Options.txt"),
    .loaded_compilers = NAMES("libigc.so", "libigdfcl.so"),
    .unsearched = ANY_WORKDIR};

/* This is Intel's runtime for CPUs, which also emulates FPGAs. */
static const vendor intel_cpu = {
    "Intel",
    "Intel",
    .driver = &standard_driver,
    .variables =
        &(const variable_rules){
            .counted =
                NAMES("CL_CONFIG_", "VOLCANO_", "OPENCL_PROGRAM_COMPILE_OPTIONS=", "OCLBACKEND_PLUGINS=",
                      "DISABLE_INFER_AS=", "ICX_S2O=", "NO_OVERRIDE_CLANG_VERSION="),
            .harmless = NAMES("CL_CONFIG_CPU_TBB_NUM_WORKERS=", "CL_CONFIG_TBB_",
                              "CL_CONFIG_USE_TRAPPING=", "CL_CONFIG_CPU_FORCE_GLOBAL_MEM_SIZE=",
                              "CL_CONFIG_CPU_FORCE_MAX_MEM_ALLOC_SIZE=", "CL_CONFIG_ENABLE_PARALLEL_COPY=",
                              "CL_CONFIG_LOG_FILE=", "CL_CONFIG_USER_LOGGER=", "CL_CONFIG_USE_ITT_API="),
            .options = NAMES("OPENCL_PROGRAM_COMPILE_OPTIONS="),
            .unkeyed =
                NAMES("CL_CONFIG_REPLACE_IR_", "CL_CONFIG_FORCE_PROFILE_LIB_PATH=", "OCLBACKEND_PLUGINS="),
            .start_decides_results = true,
        },
    .strips_quotes = true,
    .settings_file = "cl.cfg",
    .default_settings = NAMES("CL_CONFIG_DUMP_BIN=False", "CL_CONFIG_DUMP_DISASSEMBLY=False",
                              "CL_CONFIG_USE_VECTORIZER=True", "CL_CONFIG_USE_VTUNE=False",
                              "CL_CONFIG_USE_FAST_RELAXED_MATH=False", "CL_CONFIG_CPU_STREAMING_ALWAYS=False",
                              "CL_CONFIG_CPU_TARGET_ARCH=auto", "CL_CONFIG_CPU_VECTORIZER_MODE=0",
                              "CL_CONFIG_CPU_RT_LOOP_UNROLL_FACTOR=1", "CL_CONFIG_CPU_EXPENSIVE_MEM_OPT=0")};

/* ---- AMD ---- */

/* The variables that choose AMD's instruction set, OpenCL version or extensions need not be listed, because
 * they change its answers to queries that are in the key. */
static const vendor amd = {
    "Advanced Micro Devices",
    "AMD",
    .driver = &standard_driver,
    .variables =
        &(const variable_rules){
            .counted = NAMES("AMD_OCL_", "AMD_COMGR_", "AMD_GPU_", "GPU_ENABLE_", "GPU_MAX_WORKGROUP_SIZE",
                             "GPU_WAVE", "GPU_FORCE_OCL20_32BIT=", "OCL_STUB_PROGRAMS="),
            .harmless = NAMES("AMD_COMGR_CACHE", "AMD_COMGR_REDIRECT_LOGS=", "AMD_COMGR_TIME_STATISTICS=",
                              "AMD_OCL_WAIT_COMMAND=", "GPU_ENABLE_HW_P2P="),
            .options =
                NAMES("AMD_OCL_BUILD_OPTIONS", "AMD_OCL_LINK_OPTIONS", "AMD_COMGR_DRIVER_OPTIONS_APPEND="),
            .unkeyed = NAMES("AMD_OCL_SUBST_OBJFILE=", "AMD_OCL_SC_LIB="),
            .reads_options_once = true,
        },
    .loaded_compilers = NAMES("libamd_comgr.so"),
    .unsearched = ANY_WORKDIR};

/* ---- Mesa and Oclgrind ---- */

/* Rusticl's binary is SPIR-V. The variables of Mesa's back ends take effect when that is loaded, which
 * happens on a hit too, so they need not be keyed. */
static const vendor rusticl = {
    "Mesa", "rusticl", .shares_maker = true, .driver = &standard_driver,
    .variables = &(const variable_rules){.counted = NAMES("RUSTICL_"), .harmless = NAMES("RUSTICL_ENABLE=")},
    /* Release 22.3 takes these from the working directory, ahead of Clang's own. */
    .unkeyed_files = NAMES("opencl-c-base.h", "opencl-c.h"), .strips_quotes = true,
    .strips_escaped_quotes = true, .unsearched = PLACE_WORKDIR | PLACE_MEMORY_IN_BRACKETS};

static const vendor clover = {"Mesa",
                              "Clover",
                              .shares_maker = true,
                              .driver = &standard_driver,
                              .variables =
                                  &(const variable_rules){
                                      .counted = NAMES("CLOVER_", "AMD_DEBUG=", "R600_DEBUG="),
                                      .options = NAMES("CLOVER_EXTRA_"),
                                      .reads_options_once = true,
                                  },
                              .unsearched = ANY_WORKDIR};

static const vendor oclgrind = {
    "Oclgrind",
    "Oclgrind",
    .driver = &oclgrind_driver,
    .variables =
        &(const variable_rules){
            .counted = NAMES("OCLGRIND_"),
            .harmless = NAMES("OCLGRIND_CHECK_API=", "OCLGRIND_COMPUTE_UNITS=", "OCLGRIND_DATA_RACES=",
                              "OCLGRIND_GLOBAL_MEM_SIZE=", "OCLGRIND_INST_COUNTS=", "OCLGRIND_LOG=",
                              "OCLGRIND_MAX_ERRORS=", "OCLGRIND_NUM_THREADS=", "OCLGRIND_QUICK=",
                              "OCLGRIND_UNIFORM_WRITES=", "OCLGRIND_UNINITIALIZED="),
            .options = NAMES("OCLGRIND_BUILD_OPTIONS="),
            .unkeyed = NAMES("OCLGRIND_PCH_DIR="),
        },
    .reports_failed_calls = true,
    .strips_quotes = true,
    .strips_escaped_quotes = true,
    .unsearched = PLACE_WORKDIR | PLACE_MEMORY_IN_BRACKETS};

static const vendor unknown = {
    .driver = &standard_driver, .variables = &(const variable_rules){0}, .unsearched = ANY_WORKDIR};

const vendor *const vendors[] = {&pocl_cpu, &pocl,    &nvidia, &intel_gpu, &intel_cpu,
                                 &amd,      &rusticl, &clover, &oclgrind,  NULL};

const vendor *vendor_find(span maker, span platform, cl_device_type type)
{
    /* The maker decides. The platform's name counts alone only for a driver that another maker ships. */
    const vendor *by_name = &unknown;
    for (const vendor *const *each = vendors; *each; each++) {
        bool named = span_contains(platform, (*each)->platform);
        if ((*each)->type && !((*each)->type & type))
            continue;
        if (span_contains(maker, (*each)->maker) && (named || !(*each)->shares_maker))
            return *each;
        if (named && by_name == &unknown)
            by_name = *each;
    }
    return by_name;
}

bool list_contains(const char *const *list, span text)
{
    for (; list && *list; list++)
        if (span_is(text, *list))
            return true;
    return false;
}

bool list_matches(const char *const *list, const char *text)
{
    for (; list && *list; list++)
        if (**list == *text && strncmp(text, *list, strlen(*list)) == 0)
            return true;
    return false;
}
