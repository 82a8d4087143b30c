/* The routes of a whole product. */
#ifndef GEMM_PLAN_H
#define GEMM_PLAN_H

#include "gemm/route.h"

/* Where the last of its large tiles would leave most of a GPU idle, C is cut in two, and the rest takes a
 * route with smaller ones. */
typedef struct {
    gemm_route first, rest;
    size_t length; /* of the first part; 0 if it is all of C */
    bool columns;  /* `length` counts columns, and not rows */
} gemm_plan;

/* Planning takes microseconds, as a small product does, so a handle remembers recent plans. All zeros is
 * empty. */
typedef struct {
    struct {
        size_t properties[10]; /* all that the plan depends on */
        gemm_plan plan;
    } recent[16];
    size_t count;
} plan_memory;

/* For a problem that is not empty. False if the device has no kernel for its type. */
bool plan_choose(plan_memory *memory, const gemm_profile *profile, const gemm_problem *problem,
                 clcache_precision precision, gemm_plan *plan);

#endif
