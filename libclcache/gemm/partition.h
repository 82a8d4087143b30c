/* Divides a product among the cores of a CPU. C is cut into parts of equal size, and each core takes one part
 * after another. The parts that share their columns form a strip. */
#ifndef GEMM_PARTITION_H
#define GEMM_PARTITION_H

#include "gemm/problem.h"
#include "gemm/profile.h"

typedef struct {
    size_t rows, columns; /* of one part */
    size_t cores;         /* the number that work on the product */
} gemm_partition;

gemm_partition partition_choose(const gemm_profile *profile, gemm_role role, const gemm_problem *problem);

#endif
