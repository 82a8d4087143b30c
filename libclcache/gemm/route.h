/* Which kernel takes a problem, and how. */
#ifndef GEMM_ROUTE_H
#define GEMM_ROUTE_H

#include "gemm/problem.h"
#include "gemm/profile.h"

typedef struct {
    gemm_role role;
    size_t slices;  /* of k, for a program that has add_slices() */
    bool swapped;   /* The thin and staged kernels may compute the transpose of C, with A and B swapped. */
    bool realigned; /* The staged kernel also packs an operand whose rows are aligned to only 16 bytes. */
    double time;    /* estimated, in nanoseconds */
} gemm_route;

/* The route with the least estimated time; false if the device has no kernel for this type. */
bool route_choose(const gemm_profile *profile, const gemm_problem *problem, clcache_precision precision,
                  gemm_route *route);

/* A route of GPUs that needs no scratch space, and takes any input. */
gemm_route route_plain(size_t element_size);

/* The tiles of C, over the whole batch. */
size_t route_tiles(const gemm_variant *variant, const gemm_problem *problem);

/* The largest power of two, up to 32 bytes, that all rows of B, or else of A, start on. */
size_t route_alignment(const gemm_problem *problem, bool of_b);

/* Whether the staged kernel needs a packed copy of B, or else of A. */
bool route_packs(gemm_route route, const gemm_problem *problem, bool of_b);

#endif
