/* What compiling a program for one device gives, in a worker or in this process. */
#ifndef DRIVER_COMPILED_H
#define DRIVER_COMPILED_H

#include "driver/program.h"

/* As entries store it, in rising order. */
typedef enum {
    BINARY_UNFINISHED, /* a worker can do better */
    BINARY_PLAIN,      /* the driver's own, and nothing better is to be had */
    BINARY_MACHINE_CODE
} binary_state;

typedef struct {
    int error;
    uint64_t nanoseconds;
    binary_state state;
    buffer log; /* with neutral names */
    buffer binary;
    buffer fallback;   /* to load where the driver refuses the binary */
    buffer answers;    /* of driver/answers.h */
    buffer start;      /* what the driver's save_start() gave, in a worker's first reply */
    buffer properties; /* of driver/predefined.h, for a target */
    reason uncertain;  /* as in a compilation */
    reason note;       /* about the error, or why the binary is not machine code */
} compiled;

/* Compiles for one device, and sets the error, the time, the log and `uncertain`. Returns the program, or
 * NULL after an error. `objects` is as in a compilation. */
cl_program compiled_make(compiled *out, cl_context context, const target *device, const recipe *from,
                         const cl_program *objects);

/* Adds the program's binary and its answers. False, with a note, when the driver gives none. */
bool compiled_query(compiled *self, cl_context context, const target *device, const recipe *from,
                    cl_program program);

void compiled_free(compiled *self);

void put_compiled(buffer *out, const compiled *self);
bool take_compiled(reader *in, compiled *out);

#endif
