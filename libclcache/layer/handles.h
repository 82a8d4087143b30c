/* Keeps a record of each program that the application creates from source, from SPIR-V or by a link, and of
 * each of its kernels, from its creation to its last release. */
#ifndef LAYER_HANDLES_H
#define LAYER_HANDLES_H

#include "layer/substitute.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct {
    void *handle;
    buffer source;      /* or SPIR-V; empty for the result of a link */
    bool has_constants; /* the application has set a specialization constant of the SPIR-V */

    /* These are guarded by handles_lock(). */
    size_t references; /* the application's */
    size_t kernels;
    bool is_held; /* the application has released it, and we hold it until its kernels are gone */

    pthread_rwlock_t use; /* guards the next two; only a build of this program locks it for writing */
    substitute *served;   /* if NULL, calls on `handle` go to the driver unchanged */
    buffer refusal;       /* the log of a build that strict mode did not allow */
} known_program;

typedef struct {
    void *handle;
    known_program *program;
    size_t references;
    buffer name;
} known_kernel;

/* These return NULL for a handle that has no record. A record lives as long as its handle does. */
known_program *program_find(cl_program handle);
known_kernel *kernel_find(cl_kernel handle);

/* Counts the calls that create kernels. While it stays the same, no kernel's address has been reused. */
extern atomic_size_t kernels_created;

/* Makes a record, which takes ownership of `source`. Returns NULL for lack of memory. */
known_program *program_track(cl_program handle, buffer source);

/* Drops the record of a program that the library in the application has made, which needs no substitute. */
void program_forget(cl_program handle);

/* The layer's clSetProgramSpecializationConstant. */
cl_int CL_API_CALL program_set_constant(cl_program handle, cl_uint id, size_t size, const void *value);

/* Returns the program from which kernels are created: the substitute, or else the application's own. The
 * caller must hold `use`, or a kernel of the program. */
cl_program program_executable(const known_program *self);

void handles_lock(void);
void handles_unlock(void);

/* Returns how many substitutes a context has. The application did not create those, and must not see them. */
cl_uint substitutes_count(cl_context context);

#endif
