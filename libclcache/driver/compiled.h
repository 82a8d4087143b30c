/* The result of compiling a program for one device, whether in a worker or in this process, and the form in
 * which a worker sends it back. */
#ifndef DRIVER_COMPILED_H
#define DRIVER_COMPILED_H

#include "driver/program.h"

/* How far a binary has been taken toward machine code. Entries store these numbers, and a greater one is
 * better. */
typedef enum {
    BINARY_PARTIAL,     /* a worker can complete it */
    BINARY_DRIVERS_OWN, /* the driver's own binary, which no worker can improve */
    BINARY_MACHINE_CODE
} binary_state;

typedef struct {
    int error;
    uint64_t nanoseconds;
    binary_state state;
    buffer log; /* its file names hold no paths: see recipe/snapshot.h */
    buffer binary;
    buffer fallback;   /* the binary to load if the driver refuses the first */
    buffer answers;    /* see driver/answers.h */
    buffer start;      /* what the driver's save_start() gave, in a worker's first reply */
    buffer properties; /* only for a target: see driver/predefined.h */
    reason uncertain;  /* see `compilation` in driver/program.h */
    reason note;       /* the cause of the error, or why the binary is not machine code */
} compiled;

/* Compiles for one device, and sets the error, the time, the log and `uncertain`. Returns the program, or
 * NULL after an error. For `objects`, see `compilation` in driver/program.h. */
cl_program compiled_make(compiled *out, cl_context context, const device_info *device, const recipe *from,
                         const cl_program *objects);

/* Adds the program's binary and its answers. Returns false and sets the note if the driver gives no
 * binary. */
bool compiled_query(compiled *self, cl_context context, const device_info *device, const recipe *from,
                    cl_program program);

void compiled_free(compiled *self);

void put_compiled(buffer *out, const compiled *self);
bool take_compiled(reader *in, compiled *out);

#endif
