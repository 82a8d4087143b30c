#include "driver/vendors.h"

#include <stdlib.h>

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

static const char *const variables[] = {"POCL_", NULL};
static const char *const harmless[] = {"POCL_AFFINITY=",
                                       "POCL_BINARY_SPECIALIZE_WG=",
                                       "POCL_CACHE_DIR=",
                                       "POCL_CPU_MAX_CU_COUNT=",
                                       "POCL_CPU_MIN_CU_COUNT=",
                                       "POCL_DEBUG",
                                       "POCL_DEVICES=",
                                       "POCL_KERNEL_CACHE=",
                                       "POCL_LEAVE_KERNEL_COMPILER_TEMP_FILES=",
                                       "POCL_MAX_COMPUTE_UNITS=",
                                       "POCL_MAX_PTHREAD_COUNT=",
                                       "POCL_MEMORY_LIMIT=",
                                       "POCL_PTHREAD_MIN_THREADS=",
                                       "POCL_SIG",
                                       "POCL_STARTUP_DELAY=",
                                       "POCL_TRACING",
                                       NULL};

/* Only a build with kernel libraries for several CPUs honours the variable. */
static bool has_fixed_target(span platform_version)
{
    const char *name = getenv("POCL_KERNELLIB_NAME");
    return name && *name && span_contains(platform_version, "DISTRO");
}

static const vendor pocl_cpu = {"Portable Computing Language",
                                CL_DEVICE_TYPE_CPU,
                                &pocl_cpu_driver,
                                variables,
                                harmless,
                                .misreads_quoted_folders = "PoCL 3.",
                                .searches_workdir_first = true,
                                .has_fixed_target = has_fixed_target};
static const vendor pocl = {"Portable Computing Language", 0, &pocl_driver, variables, harmless,
                            .searches_workdir_first = true};
static const vendor nvidia = {"NVIDIA", 0, &nvidia_driver, LIST("CUDA_FORCE_", "CUDA_DISABLE_"),
                              .searches_workdir_first = true};
static const vendor intel_cpu = {"Intel", CL_DEVICE_TYPE_CPU, &plain_driver, LIST("CL_CONFIG_", "VOLCANO_"),
                                 .searches_workdir_first = true};
static const vendor intel_gpu = {"Intel",
                                 0,
                                 &plain_driver,
                                 LIST("IGC_", "NEO_", "OverrideDefaultFP64Settings"),
                                 .harmless = LIST("NEO_CACHE_"),
                                 .wildcard = "NEOReadDebugKeys"};
static const vendor amd = {"AMD", 0, &plain_driver, LIST("AMD_OCL_", "AMD_COMGR_", "GPU_ENABLE_"),
                           .harmless = LIST("AMD_COMGR_CACHE")};
static const vendor rusticl = {"rusticl", 0, &plain_driver, LIST("RUSTICL_"),
                               .harmless = LIST("RUSTICL_ENABLE=")};
static const vendor clover = {"Clover", 0, &plain_driver, .variables = LIST("CLOVER_")};
static const vendor oclgrind = {"Oclgrind", 0, &oclgrind_driver, .variables = LIST("OCLGRIND_")};
static const vendor generic = {"", .driver = &plain_driver};

const vendor *const vendors[] = {&pocl_cpu, &pocl,   &nvidia,   &intel_cpu, &intel_gpu, &amd,
                                 &rusticl,  &clover, &oclgrind, &generic,   NULL};
