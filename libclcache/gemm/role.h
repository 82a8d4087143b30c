/* The programs that the matmul library chooses among.
 *
 * A family is one gemm_*.cl file of kernels/, that is, one method of multiplying. A role is one use of a
 * family: a type of element, a precision and a range of sizes, such as "large staged half". A device has one
 * program for each role that it uses, and compiles nothing else. */
#ifndef GEMM_ROLE_H
#define GEMM_ROLE_H

#include "clcache_gemm.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum { FAMILY_CPU, FAMILY_TILED, FAMILY_PACKED, FAMILY_THIN, FAMILY_STAGED } gemm_family;

/* Stored tuning refers to roles by these numbers, so a new role goes at the end. */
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
    clcache_precision precision; /* Any but CLCACHE_FP32 limits the role to handles that ask for it. */
    uint32_t typical_size;       /* The tuner times a square product of this size. */

    /* The rest is the model with which route.c estimates a GPU's time, fitted to an H100. A wave is the
     * work-groups that a compute unit runs at the same time. */
    uint32_t wave_size; /* in work-groups */
    double speed;       /* multiply-adds in a nanosecond, on a busy compute unit */
    double latency;     /* how long a wave waits for memory, in units of one work-group's arithmetic */
    double wave_time;   /* nanoseconds to start and end a wave */
    double store_time;  /* nanoseconds to store one element of C */
} role_info;

extern const role_info gemm_roles[NUM_ROLES];

/* The name of the role's source in kernels/. */
const char *role_file(gemm_role role);

/* Every program has multiply(). Some also have pack(), which first copies inputs into the scratch buffer, or
 * add_slices(), which afterwards adds up the sums of the slices that k was cut into. */
typedef enum { KERNEL_MULTIPLY, KERNEL_PACK, KERNEL_ADD_SLICES, NUM_KERNELS } gemm_kernel;

/* The name of a kernel, or NULL if the role's program does not have it. */
const char *role_kernel(gemm_role role, gemm_kernel kernel);

bool role_on_tensor_cores(gemm_role role);

/* The number of values that one input is packed as: 2 in split precision, and otherwise 1. */
uint32_t role_parts(gemm_role role);

#endif
