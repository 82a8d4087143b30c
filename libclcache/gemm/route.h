/* Which kernel takes a problem, and how. */
#ifndef GEMM_ROUTE_H
#define GEMM_ROUTE_H

#include "gemm/problem.h"
#include "gemm/profile.h"

typedef struct {
    gemm_role role;
    size_t slices; /* of k, for a program that has add_slices() */
    bool swapped;  /* The thin and staged kernels may compute the transpose of C, with A and B swapped. */
} gemm_route;

/* The route with the least estimated time; false if the device has no kernel for this type. */
bool route_choose(const gemm_profile *profile, const gemm_problem *problem, clcache_precision precision,
                  gemm_route *route);

/* A route of GPUs that needs no scratch space, and takes any input. */
gemm_route route_plain(size_t element_size);

/* The tiles of C, over the whole batch. */
size_t route_tiles(const gemm_variant *variant, const gemm_problem *problem);

/* Whether the staged kernel needs a packed copy of B, or else of A. */
bool route_packs(gemm_role role, const gemm_problem *problem, bool of_b);

#endif
