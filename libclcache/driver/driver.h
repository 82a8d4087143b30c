/* What is known about each vendor's driver. A missing function means the plain path of the specification. */
#ifndef DRIVER_DRIVER_H
#define DRIVER_DRIVER_H

#include "base/reason.h"
#include "clcache.h"
#include "driver/shape.h"

typedef struct target target;

/* One program on its way to machine code, in a process whose driver cache is private. */
typedef struct {
    cl_context context;
    const target *target;
    cl_program program;  /* built from source; NULL when an entry that was finished gains shapes */
    const char *options; /* to load the binary with */
    span wanted;         /* shapes */

    /* Runs `work` in a copy of this process in which a variable is set; true when it returned true. */
    bool (*run_apart)(const char *variable, const char *value, bool (*work)(const void *),
                      const void *argument);

    buffer binary;   /* the driver's, to be replaced by the finished one */
    buffer fallback; /* to load where the driver refuses that */
    reason note;     /* why it is not machine code, or what will still be compiled at launch */
} finishing;

typedef enum { FINISH_MACHINE_CODE, FINISH_PLAIN, FINISH_FAILED } finish_result;

/* A variable to set for a worker. "" stands for the worker's private folder, and NULL unsets it. */
typedef struct {
    const char *name;
    const char *value;
} driver_setting;

typedef struct {
    const char *source_alias; /* what its logs call the source, if they ignore #line */
    const driver_setting *worker_settings;
    bool keeps_argument_info; /* in its binaries */
    bool frees_attributes;    /* before it answers CL_KERNEL_ATTRIBUTES with them, as Oclgrind 21.10 does */
    size_t query_room;        /* the address space without which asking for a binary crashes it */

    /* What may keep it from listing its devices; false when nothing is known. */
    bool (*why_absent)(reason *why);

    /* The variable to point at a private folder, when it has no fit place of its own to write; else NULL. */
    const char *(*wants_scratch)(void);

    /* For a driver that compiles while it creates a context: what that left in a worker's private cache, and
     * putting it in this process's before a context is created. */
    void (*save_start)(buffer *saved);
    void (*restore_start)(span saved);

    /* Makes a queried binary fit to store, and a stored one quick to load. */
    void (*adopt)(buffer *binary);
    void (*prepare)(span binary);

    /* For drivers that compile at launch. `locate` appends where a program with this binary keeps that code,
     * `collect` adds what is there to a binary and tells whether there was any, and `list_shapes` adds those
     * that a binary holds to a set. */
    void (*locate)(span binary, buffer *place);
    bool (*collect)(const char *place, buffer *binary);
    void (*list_shapes)(span binary, buffer *set);

    finish_result (*finish)(finishing *job);
} driver;

extern const driver pocl_cpu_driver;
extern const driver pocl_driver;
extern const driver nvidia_driver;
extern const driver oclgrind_driver;
extern const driver plain_driver;

/* All of them, and then NULL. driver/vendors.c says which one a device has. */
extern const driver *const drivers[];

#endif
