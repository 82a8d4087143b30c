/* The ways in which a driver needs special handling, as one table of flags and functions for each driver.
 * Where a function is NULL, the calls of the OpenCL specification are enough. driver/vendor.h says which
 * table a device gets.
 *
 * To complete a binary is to turn it into machine code, so that loading it compiles nothing. */
#ifndef DRIVER_DRIVER_H
#define DRIVER_DRIVER_H

#include "base/reason.h"
#include "clcache.h"
#include "driver/launch_size.h"

typedef struct device_info device_info;

/* The input and the output of completing one binary. This happens in a worker, where the driver's own cache
 * is a private folder. */
typedef struct {
    cl_context context;
    const device_info *device;
    cl_program program;  /* the program that the binary came from; NULL for compile_kernel() */
    const char *options; /* the build options to load the binary with */

    buffer binary;   /* the driver's own binary, which the result replaces */
    buffer fallback; /* the binary to load if the driver refuses the result */
    reason note;     /* what went wrong */
} completion_job;

typedef enum {
    COMPLETION_MACHINE_CODE,
    COMPLETION_DRIVERS_OWN, /* the driver's own binary cannot be improved */
    COMPLETION_RETRY,       /* this binary is unusable, but compiling again will give a usable one */
    COMPLETION_FAILED
} completion_result;

/* An environment variable to set in a worker. The value "" stands for a folder that is private to the worker,
 * and NULL unsets the variable. */
typedef struct {
    const char *name;
    const char *value;
} driver_setting;

typedef struct {
    /* The name that the driver's logs give the source, if they ignore #line. */
    const char *source_alias;
    /* The list ends with a setting that has no name. */
    const driver_setting *worker_settings;
    /* Whether clGetKernelArgInfo also works for a program that was loaded from a binary. */
    bool keeps_argument_info;
    /* Whether CL_KERNEL_ATTRIBUTES returns freed memory, as in Oclgrind 21.10, and so must not be asked. */
    bool frees_attributes;
    /* The driver crashes when it is asked for a binary with less free address space than this. */
    size_t query_room;
    /* It may abort when it is asked for a binary with a longer kernel name than this; 0 means no limit. */
    size_t query_longest_name;

    /* Explains what may keep the driver from listing its devices. Returns false if no cause is known. */
    bool (*why_absent)(reason *why);

    /* If the driver cannot use its usual folder, returns the name of the variable that moves that folder, so
     * that the caller can point it at a temporary one. Otherwise returns NULL. */
    const char *(*wants_scratch)(void);

    /* These serve a driver that compiles kernels of its own while it creates a context. The first packs up
     * what that left in a worker's private cache. The second unpacks it into this process's driver cache, and
     * is called before a context is created. */
    void (*save_start)(buffer *saved);
    void (*restore_start)(span saved);

    /* Appends the folder under which code_place() unpacks binaries for this driver. */
    void (*add_unpacked_root)(buffer *path);

    /* If the binary is this driver's and is not machine code, says what the driver compiles, and when.
     * Otherwise returns NULL. */
    const char *(*why_compiles)(span binary);

    /* Reads the next kernel's name from the driver's own binary, and advances *rest. This is for a driver
     * that may crash when it is asked for the names. */
    bool (*next_kernel)(span *rest, span *name);

    /* Removes what must not be stored from a binary that the driver has just returned. */
    void (*adopt)(buffer *binary);

    /* ---- These run only in workers. ---- */

    /* Prepares for the query of the program's binary, which follows at once. */
    void (*before_query)(const device_info *device, cl_program program);

    /* Completes a binary. If a driver has this function, an application's misses are compiled in workers. */
    completion_result (*complete)(completion_job *job);

    /* Empties the private cache for the next job. */
    void (*after_job)(void);

    /* These serve a driver whose binaries are those of driver/code.h. The first compiles one launch size,
     * given a binary from code_cut(). The second replaces a global size with the local size that the driver
     * picks for it. */
    bool (*compile_kernel)(completion_job *job, launch_size wanted);
    bool (*choose_local_size)(cl_context context, cl_device_id device, size_t size[3]);
} driver;

extern const driver pocl_cpu_driver;
extern const driver pocl_driver;
extern const driver nvidia_driver;
extern const driver oclgrind_driver;

/* This one serves every driver that needs no special handling. */
extern const driver standard_driver;

/* All the tables above, ended by NULL. */
extern const driver *const drivers[];

/* Asks each driver's why_compiles(), so that a binary can be judged where its device is absent. */
const char *drivers_why_compiles(span binary);

/* Whether the driver with this identity compiles even the best binary that it has, each time it loads one. */
bool drivers_compile_at_load(span identity);

#endif
