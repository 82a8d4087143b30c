/* What queries answer for the kernels of a program from source, but not for those from its binary. */
#ifndef DRIVER_ANSWERS_H
#define DRIVER_ANSWERS_H

#include "driver/target.h"

/* In place of an argument's index, for a query of the kernel itself. */
#define WHOLE_KERNEL ((cl_uint)-1)

typedef struct {
    cl_int error;
    span value;
} known_answer;

/* Appends the answers for every kernel of a program that was built from source. `binary` is the driver's own
 * for it. */
void answers_collect(cl_program program, const target *device, span binary, buffer *answers);
bool answers_find(span answers, const char *kernel, cl_uint argument, cl_uint query, known_answer *out);

#endif
