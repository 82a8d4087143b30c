/* Chooses a problem's route: the role that computes it, and how that role's kernels are applied. A CPU has
 * one role for each type. On a GPU, the route with the least estimated time wins. */
#ifndef GEMM_ROUTE_H
#define GEMM_ROUTE_H

#include "gemm/problem.h"
#include "gemm/profile.h"

typedef struct {
    gemm_role role;
    size_t slices;  /* the pieces that k is cut into; 1 unless the program has add_slices() */
    bool swapped;   /* A and B change places, which only the thin and staged families support. */
    bool realigned; /* The staged family packs an input unless it is aligned to a SECTOR, not just a CHUNK. */
    double time;    /* estimated, in nanoseconds */
} gemm_route;

/* Returns false if the device has no role for the problem's type. */
bool route_choose(const gemm_profile *profile, const gemm_problem *problem, clcache_precision precision,
                  gemm_route *route);

/* The route for a GPU that cannot use the chosen one. It takes any input, and packs nothing. */
gemm_route route_fallback(size_t element_size);

/* The number of tiles of C, over the whole batch. */
size_t route_tiles(const gemm_config *config, const gemm_problem *problem);

/* Whether a route of the staged family needs a packed copy of an input, or can read it in place. */
bool route_packs(gemm_route route, const gemm_problem *problem, gemm_input input);

#endif
