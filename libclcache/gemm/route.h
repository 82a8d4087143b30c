/* Which kernel takes a problem, and how the work is shared out. */
#ifndef GEMM_ROUTE_H
#define GEMM_ROUTE_H

#include "gemm/problem.h"
#include "gemm/profile.h"

typedef struct {
    gemm_role role;
    size_t slices; /* of k, for the tiled kernel */
} gemm_route;

/* The route with the least estimated time; false if the device has no kernel for this type. */
bool route_choose(const gemm_profile *profile, const gemm_problem *problem, clcache_precision precision,
                  gemm_route *route);

/* The tiles of C, over the whole batch. */
size_t route_tiles(const gemm_variant *variant, const gemm_problem *problem);

/* On a CPU: the size of the parts of C that the cores take in turn. */
void route_parts(const gemm_profile *profile, gemm_role role, const gemm_problem *problem, size_t *rows,
                 size_t *columns);

#endif
