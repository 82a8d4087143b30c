/* How a CPU's cores share a product. */
#ifndef GEMM_PARTS_H
#define GEMM_PARTS_H

#include "gemm/problem.h"
#include "gemm/profile.h"

/* The size of the parts of C that the cores take in turn, and how many cores do. */
typedef struct {
    size_t rows, columns, cores;
} gemm_parts;

gemm_parts parts_choose(const gemm_profile *profile, gemm_role role, const gemm_problem *problem);

#endif
