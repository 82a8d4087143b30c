/* Some drivers answer a kernel query, such as that for an argument's name, only when the program was built
 * from source. This module records those answers when a program is compiled, so that an entry can store them
 * and a cached program can give them too. */
#ifndef DRIVER_ANSWERS_H
#define DRIVER_ANSWERS_H

#include "driver/device_info.h"

/* Given in place of an argument's index, this means a query about the kernel as a whole. */
#define WHOLE_KERNEL ((cl_uint)-1)

typedef struct {
    cl_int error;
    span value;
} known_answer;

/* Appends the answers for every kernel of a program that was built from source. `binary` is the driver's own
 * binary for that program. */
void answers_collect(cl_program program, const device_info *device, span binary, buffer *answers);

/* Looks up the recorded answer to one query. The value in `out` points into `answers`. */
bool answers_find(span answers, const char *kernel, cl_uint argument, cl_uint query, known_answer *out);

#endif
