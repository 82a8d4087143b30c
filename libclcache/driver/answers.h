/* What queries answer for the kernels of a program from source, but not for those from its binary. */
#ifndef DRIVER_ANSWERS_H
#define DRIVER_ANSWERS_H

#include "driver/driver.h"

/* In place of an argument's index, for a query of the kernel itself. */
#define WHOLE_KERNEL ((cl_uint)-1)

/* Appends the answers for every kernel of a program that was built from source. */
void answers_collect(cl_program program, const driver *owner, buffer *answers);
bool answers_find(span answers, const char *kernel, cl_uint argument, cl_uint query, span *value);

/* Appends the answer of clGetKernelArgInfo, or for WHOLE_KERNEL that of clGetKernelInfo. */
int kernel_query(cl_kernel kernel, cl_uint argument, cl_uint query, buffer *out);

#endif
