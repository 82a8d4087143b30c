/* The loader layer. The application keeps the driver's own handles, since extension functions go around the
 * layer. A program that it creates from source is never built: a substitute from the cache's path is, and the
 * program's kernels and queries are taken from that. */
#ifndef LAYER_LAYER_H
#define LAYER_LAYER_H

#include "cache/build.h"
#include "driver/direct/calls.h"

#include <pthread.h>
#include <stdatomic.h>

/* Each puts its functions into the layer's table. */
void intercept_contexts(cl_icd_dispatch *calls);
void intercept_handles(cl_icd_dispatch *calls);
void intercept_builds(cl_icd_dispatch *calls);
void intercept_queries(cl_icd_dispatch *calls);
void intercept_extensions(cl_icd_dispatch *calls);
void intercept_binaries(cl_icd_dispatch *calls);
void intercept_launches(cl_icd_dispatch *calls);

/* A successful build, compile or link. It does not change while its program has kernels. */
typedef struct {
    build build;        /* its program is NULL for an object that came from the cache */
    recipe recipe;      /* only an object keeps its units, for links to come */
    char *options;      /* as the application gave them; may be NULL */
    input_list headers; /* copies of those given to clCompileProgram */
} substitute;

void substitute_free(substitute *self);

/* The part of a substitute that is for this device; NULL when it was not built for it. */
const lookup *substitute_lookup(const substitute *self, cl_device_id device);

typedef struct {
    void *handle;
    buffer source; /* or SPIR-V; empty for the result of a link */
    bool is_specialized;

    /* Under the lock of the handles. */
    size_t references; /* the application's */
    size_t kernels;
    bool is_held; /* the application's last reference is ours until the kernels are gone */

    pthread_rwlock_t use; /* written only by a build of this very program */
    substitute *served;   /* NULL: the driver has the truth about `handle` */
    buffer refusal;       /* the log of a build that strict mode did not allow */
} known_program;

typedef struct {
    void *handle;
    known_program *program;
    size_t references;
    buffer name;
} known_kernel;

/* NULL for a handle that is none of the layer's business. A record lives as long as its handle does. */
known_program *program_find(cl_program handle);
known_kernel *kernel_find(cl_kernel handle);

/* While this stays the same, no handle has come to mean another kernel. */
extern atomic_size_t kernels_created;

/* Takes over the source. NULL for lack of memory. */
known_program *program_track(cl_program handle, buffer source);
void program_forget(cl_program handle);

/* The layer's clSetProgramSpecializationConstant. */
cl_int CL_API_CALL program_specialize(cl_program handle, cl_uint id, size_t size, const void *value);

/* The program that holds the kernels. Needs `use`, or a kernel of the program. */
cl_program program_executable(const known_program *self);

void handles_lock(void);
void handles_unlock(void);

/* Answers a query as OpenCL does. */
cl_int reply(span answer, size_t room, void *value, size_t *size);

#endif
