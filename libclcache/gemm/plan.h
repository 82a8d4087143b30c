/* Plans a whole product. A plan is usually one route. But if the last wave of large tiles would leave most of
 * a GPU idle, the plan cuts the problem in two, and the rest takes a route with smaller tiles. */
#ifndef GEMM_PLAN_H
#define GEMM_PLAN_H

#include "gemm/route.h"

typedef struct {
    gemm_route first, rest;
    size_t length;  /* the lines before the cut, or 0 if there is no cut and `first` computes all of C */
    gemm_input cut; /* the input whose lines are cut */
} gemm_plan;

/* Planning takes microseconds, as long as a small product does, so each handle keeps its recent plans. All
 * zeros is an empty cache. */
typedef struct {
    struct {
        size_t key[10]; /* everything about the problem that the plan depends on */
        gemm_plan plan;
    } recent[16];
    size_t count; /* of all plans made so far */
} plan_cache;

/* The problem must not be empty. Returns false if the device has no role for its type. */
bool plan_choose(plan_cache *cache, const gemm_profile *profile, const gemm_problem *problem,
                 clcache_precision precision, gemm_plan *plan);

#endif
