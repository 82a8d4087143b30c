/* The table of drivers, with those that need no code of their own. */
#include "driver/driver.h"

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

static const driver intel_cpu = {"Intel", CL_DEVICE_TYPE_CPU, LIST("CL_CONFIG_", "VOLCANO_"),
                                 .searches_workdir_first = true};
static const driver intel_gpu = {"Intel", .variables = LIST("IGC_", "NEO_", "OverrideDefaultFP64Settings"),
                                 .harmless = LIST("NEO_CACHE_"), .wildcard = "NEOReadDebugKeys"};
static const driver amd = {"AMD", .variables = LIST("AMD_OCL_", "AMD_COMGR_", "GPU_ENABLE_"),
                           .harmless = LIST("AMD_COMGR_CACHE")};
static const driver rusticl = {"rusticl", .variables = LIST("RUSTICL_"), .harmless = LIST("RUSTICL_ENABLE=")};
static const driver clover = {"Clover", .variables = LIST("CLOVER_")};
static const driver oclgrind = {"Oclgrind", .variables = LIST("OCLGRIND_"), .source_alias = "input.cl",
                                .frees_attributes = true};
static const driver generic = {.platform = ""};

const driver *const drivers[] = {&pocl_cpu_driver, &pocl_driver, &nvidia_driver, &intel_cpu, &intel_gpu, &amd,
                                 &rusticl,         &clover,      &oclgrind,      &generic,   NULL};
