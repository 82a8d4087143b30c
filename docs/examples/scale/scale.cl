#include "factor.h"

__attribute__((reqd_work_group_size(4, 1, 1))) kernel void scale(global float *values)
{
    values[get_global_id(0)] *= FACTOR;
}
