/* Configurations. A configuration is the tile sizes and other parameters with which a role's program is
 * built. This module says which ones a device can run, and turns one into build options. */
#ifndef GEMM_CONFIG_H
#define GEMM_CONFIG_H

#include "gemm/role.h"

/* The parameters, in the order in which tuning stores them. REGISTERS limits the registers that NVIDIA's
 * compiler gives a work-item. The others are macros, which the sources in kernels/ describe. A parameter
 * that does not apply is 0. */
enum { TILE_M, TILE_N, TILE_K, WORK_M, WORK_N, WIDTH, STAGES, AHEAD, REGISTERS, NUM_PARAMETERS };

typedef struct {
    uint32_t of[NUM_PARAMETERS];
} gemm_config;

/* The most bytes of the scratch buffer that one CPU core uses. With the buffer's header, this stays under the
 * 1 MiB that clcache_gemm.h promises. */
enum { MAX_CORE_SCRATCH = (1 << 20) - 8256 };

/* The work-group size of pack(), as in kernels/gemm_nvidia.h. */
enum { PACK_THREADS = 256 };

/* The properties of a device that decide which configurations it can run. */
typedef struct {
    size_t max_threads;    /* work-items in a work-group */
    uint64_t local_memory; /* in bytes */
    bool nvidia;
    bool hopper; /* The device is of the kind NVIDIA_HOPPER, which profile.h defines. */
} gemm_limits;

typedef struct {
    char text[256];
} gemm_options;

gemm_options config_options(gemm_role role, const gemm_config *config, const gemm_limits *limits);

/* The work-group size of multiply(). */
size_t config_threads(gemm_role role, const gemm_config *config);

/* The number of elements in one tile of A and one tile of B. */
size_t config_tile_elements(const gemm_config *config);

/* Whether the kernels give right results with this configuration, and the device can run them. */
bool config_valid(gemm_role role, const gemm_config *config, const gemm_limits *limits);

/* Gives the combination of parameters with this index, valid or not. Returns false past the last one. */
bool config_at(gemm_role role, size_t index, gemm_config *config);

#endif
