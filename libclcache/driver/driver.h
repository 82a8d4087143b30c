/* What is known about each vendor's driver. A missing function means the plain path of the specification. */
#ifndef DRIVER_DRIVER_H
#define DRIVER_DRIVER_H

#include "base/reason.h"
#include "clcache.h"
#include "driver/launch_size.h"

typedef struct target target;

/* One binary on its way to machine code, in a worker, whose driver cache is private. */
typedef struct {
    cl_context context;
    const target *device;
    cl_program program;  /* what the binary came from; NULL when one kernel is compiled */
    const char *options; /* to load the binary with */

    buffer binary;   /* the driver's, to be replaced by the result */
    buffer fallback; /* to load where the driver refuses that */
    reason note;     /* what went wrong */
} completion_job;

typedef enum {
    COMPLETION_MACHINE_CODE,
    COMPLETION_DRIVERS_OWN, /* the driver's own binary is the best to be had */
    COMPLETION_RETRY,       /* the binary is spoilt, and that of a second compilation will not be */
    COMPLETION_FAILED
} completion_result;

/* A variable to set for a worker. "" stands for the worker's private folder, and NULL unsets it. */
typedef struct {
    const char *name;
    const char *value;
} driver_setting;

typedef struct {
    const char *source_alias; /* what its logs call the source, if they ignore #line */
    const driver_setting *worker_settings;
    bool keeps_argument_info;  /* in its binaries */
    bool frees_attributes;     /* before it answers CL_KERNEL_ATTRIBUTES with them, as Oclgrind 21.10 does */
    size_t query_room;         /* the address space without which asking for a binary crashes it */
    size_t query_longest_name; /* of a kernel, past which that may abort it; 0 for no limit */

    /* What may keep it from listing its devices; false when nothing is known. */
    bool (*why_absent)(reason *why);

    /* The variable to point at a private folder, when it has no fit place of its own to write; else NULL. */
    const char *(*wants_scratch)(void);

    /* For a driver that compiles while it creates a context: what that left in a worker's private cache, and
     * putting it in this process's before a context is created. */
    void (*save_start)(buffer *saved);
    void (*restore_start)(span saved);

    /* Appends the folder under which we unpack code for it. */
    void (*add_unpacked_root)(buffer *path);

    /* For a binary of this driver that is not machine code: what it compiles, and when. NULL for any other.
     */
    const char *(*why_compiles)(span binary);

    /* Takes a kernel's name off the front of its own binary, for a driver that must not be asked for them. */
    bool (*next_kernel)(span *rest, span *name);

    /* Makes a queried binary fit to store. */
    void (*adopt)(buffer *binary);

    /* The rest runs only in workers. A driver with `finish` has an application's misses compiled there. */
    void (*before_query)(const target *device, cl_program program);
    completion_result (*finish)(completion_job *job);
    void (*after_job)(void);

    /* For a driver whose binaries are those of driver/code.h. The first takes what code_cut() gives. The
     * second turns a global size into the local size that the driver picks for it. */
    bool (*compile_kernel)(completion_job *job, launch_size wanted);
    bool (*choose_local_size)(cl_context context, cl_device_id device, size_t size[3]);
} driver;

extern const driver pocl_cpu_driver;
extern const driver pocl_driver;
extern const driver nvidia_driver;
extern const driver oclgrind_driver;
extern const driver standard_driver;

/* All of them, and then NULL. driver/vendors.c says which one a device has. */
extern const driver *const drivers[];

/* Asks each driver's why_compiles(), so that a binary can be judged where its device is absent. */
const char *drivers_why_compiles(span binary);

/* Whether the driver with this identity compiles even the best binary that it has, each time it loads one. */
bool drivers_compile_at_load(span identity);

#endif
