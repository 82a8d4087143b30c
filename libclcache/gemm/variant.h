/* The kernels' parameters. A device has one variant for each role that it uses, and that is all it compiles.
 */
#ifndef GEMM_VARIANT_H
#define GEMM_VARIANT_H

#include "clcache_gemm.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum { FAMILY_CPU, FAMILY_TILED, FAMILY_PACKED, FAMILY_THIN, FAMILY_STAGED } gemm_family;

/* Stored tuning names roles by these numbers: add only at the end. */
typedef enum {
    ROLE_CPU,
    ROLE_CPU_DOUBLE,
    ROLE_SMALL,
    ROLE_MEDIUM,
    ROLE_LARGE,
    ROLE_SMALL_DOUBLE,
    ROLE_LARGE_DOUBLE,
    ROLE_PACKED,
    ROLE_TF32,
    ROLE_SPLIT,
    ROLE_CPU_HALF,
    ROLE_SMALL_HALF,
    ROLE_LARGE_HALF,
    ROLE_THIN,
    ROLE_THIN_DOUBLE,
    ROLE_THIN_HALF,
    ROLE_STAGED_SMALL_TF32,
    ROLE_STAGED_MEDIUM_TF32,
    ROLE_STAGED_LARGE_TF32,
    ROLE_STAGED_SMALL_HALF,
    ROLE_STAGED_MEDIUM_HALF,
    ROLE_STAGED_LARGE_HALF,
    ROLE_STAGED_SMALL_DOUBLE,
    ROLE_STAGED_LARGE_DOUBLE,
    ROLE_STAGED_SMALL,
    ROLE_STAGED_LARGE,
    NUM_ROLES
} gemm_role;

typedef struct {
    const char *name;
    gemm_family family;
    uint32_t element_size;
    clcache_precision precision; /* that a handle must ask for, unless it is the default */
    uint32_t typical_size;       /* of the square product that it is tuned on */
    /* For choosing among a GPU's roles, fitted to an H100. Times are in nanoseconds. */
    uint32_t resident; /* the work-groups that a compute unit runs at one time, in a wave */
    double speed;      /* multiply-adds in a nanosecond, on a busy compute unit */
    double latency;    /* what each wave loses by waiting, counted in work-groups */
    double wave;       /* the time to start and end a wave */
    double finish;     /* the time to store an element */
} role_info;

extern const role_info gemm_roles[NUM_ROLES];

bool role_on_tensor_cores(const role_info *info);

/* The kernels' sources describe these. REGISTERS is a cap for NVIDIA's compiler. 0 where one does not apply.
 */
enum { TILE_M, TILE_N, TILE_K, WORK_M, WORK_N, WIDTH, STAGES, AHEAD, REGISTERS, NUM_PARAMETERS };

typedef struct {
    uint32_t of[NUM_PARAMETERS];
} gemm_variant;

/* In bytes, under 1 MiB. */
enum { MAX_CORE_SCRATCH = (1 << 20) - 8256 };

/* What a variant must fit. */
typedef struct {
    size_t max_threads;
    uint64_t local_memory;
    bool nvidia;
    bool hopper; /* NVIDIA's compute capability 9.0 */
} gemm_limits;

typedef struct {
    char text[256];
} gemm_options;

const char *variant_file(gemm_role role);
gemm_options variant_options(gemm_role role, const gemm_variant *variant, const gemm_limits *limits);

/* The kernels that a role's program may have. */
typedef enum { KERNEL_MULTIPLY, KERNEL_PACK, KERNEL_ADD_SLICES, NUM_KERNELS } gemm_kernel;

/* NULL for one that it lacks. */
const char *variant_kernel(gemm_role role, gemm_kernel kernel);

/* The size of its work-groups. */
size_t variant_threads(gemm_role role, const gemm_variant *variant);

/* The bytes of local memory that a work-group of multiply() holds. */
uint64_t variant_local_memory(gemm_role role, const gemm_variant *variant);

/* Whether the kernel is right with these parameters, and the device can run it. */
bool variant_valid(gemm_role role, const gemm_variant *variant, const gemm_limits *limits);

/* Counts through every combination of parameters, valid or not; false after the last. */
bool variant_at(gemm_role role, size_t index, gemm_variant *variant);

#endif
