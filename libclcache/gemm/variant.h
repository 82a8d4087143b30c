/* The kernels' parameters. A device has one variant for each role that it uses, and that is all it compiles.
 */
#ifndef GEMM_VARIANT_H
#define GEMM_VARIANT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum { FAMILY_CPU, FAMILY_TILED, FAMILY_PACKED } gemm_family;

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
    NUM_ROLES
} gemm_role;

typedef struct {
    const char *name;
    gemm_family family;
    uint32_t element_size;
    uint32_t tensor_parts; /* TF32 values for each input; 0 without tensor cores */
    uint32_t typical_size; /* of the square product that it is tuned on */
    /* Fitted to an H100, for choosing among roles: multiply-adds per nanosecond on a busy compute unit, and
     * the time that a unit loses to latency, counted in work-groups. */
    double speed, latency;
} role_info;

extern const role_info gemm_roles[NUM_ROLES];

/* The kernels' sources describe these. REGISTERS is a cap for NVIDIA's compiler. 0 where one does not apply.
 */
enum { TILE_M, TILE_N, TILE_K, WORK_M, WORK_N, WIDTH, STAGES, AHEAD, REGISTERS, NUM_PARAMETERS };

typedef struct {
    uint32_t of[NUM_PARAMETERS];
} gemm_variant;

/* What a variant must fit. */
typedef struct {
    size_t max_threads;
    uint64_t local_memory;
    bool nvidia;
} gemm_limits;

typedef struct {
    char text[256];
} gemm_options;

const char *variant_file(gemm_role role);
gemm_options variant_options(gemm_role role, const gemm_variant *variant, const gemm_limits *limits);

/* The size of its work-groups. */
size_t variant_threads(gemm_role role, const gemm_variant *variant);

/* Whether the kernel is right with these parameters, and the device can run it. */
bool variant_valid(gemm_role role, const gemm_variant *variant, const gemm_limits *limits);

/* Counts through every combination of parameters, valid or not; false after the last. */
bool variant_at(gemm_role role, size_t index, gemm_variant *variant);

#endif
