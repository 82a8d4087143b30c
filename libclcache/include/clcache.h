/* libclcache: OpenCL programs from a cache of finished machine code.
 *
 * Replace clCreateProgramWithSource and clBuildProgram with one call:
 *
 *     cl_program program;
 *     int error = clcache_build_file(NULL, context, 0, NULL, "blur.cl", "-DRADIUS=3", &program, NULL);
 *
 * Caveats:
 * - Entries are executable code. Whoever can write a cache or a bundle runs code in its readers.
 * - A fault of the cache is never an error: the program is compiled, and the report says why.
 * - A program from the cache is made from a binary. Drivers answer CL_PROGRAM_SOURCE, CL_PROGRAM_BUILD_LOG
 *   and CL_KERNEL_ATTRIBUTES for it with nothing. The report has the log.
 * - An entry is complete or partial. With a complete one, which `clcc build` makes, nothing is compiled. On
 *   PoCL a miss leaves a partial one: each kernel is compiled at its first launch with each local size, and
 *   that code then joins the entry by itself.
 * - On PoCL and NVIDIA a miss is compiled by a worker process, and a thread watches each partial entry. The
 *   worker is no child of yours, holds none of your descriptors and ends with you. See no_workers below.
 *
 * Functions that return int give 0, an OpenCL error code or a CLCACHE_* error code. Threads may share a cache
 * and call anything on it at once, except clcache_close(). The library prints nothing unasked and uses
 * no network. A setuid process gets no cache.
 */
#ifndef CLCACHE_H
#define CLCACHE_H

#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 300
#endif
#include <CL/cl.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define CLCACHE_API __attribute__((visibility("default")))

enum {
    CLCACHE_INVALID_ARGUMENT = -20001, /* an argument, an option or a CLCACHE_* variable makes no sense */
    CLCACHE_UNREADABLE = -20002,       /* a file is missing, forbidden or not a regular file */
    CLCACHE_NOT_TEXT = -20003,         /* a source is UTF-16 or binary */
    CLCACHE_TOO_LARGE = -20004,        /* an input is past a stated limit */
    CLCACHE_NOT_CACHED = -20005,       /* a miss in strict mode, or no value of that name */
    CLCACHE_NOT_STORED = -20006,       /* a call whose job is to store could not */
    CLCACHE_UNSUPPORTED = -20007       /* the device lacks what the call needs */
};

/* Describes any code that this library returns. The text is static. */
CLCACHE_API const char *clcache_strerror(int error);

/* The library's version, such as "1.0.0". */
CLCACHE_API const char *clcache_version(void);

/* ---- Caches ---- */

typedef struct clcache clcache;

typedef enum clcache_mode {
    CLCACHE_MODE_DEFAULT,   /* $CLCACHE_MODE, else read and write */
    CLCACHE_MODE_READWRITE, /* a miss is compiled and stored */
    CLCACHE_MODE_READONLY,  /* a miss is compiled */
    CLCACHE_MODE_STRICT,    /* nothing is compiled: all but a complete entry is CLCACHE_NOT_CACHED */
    CLCACHE_MODE_REFRESH,   /* everything is compiled and stored again */
    CLCACHE_MODE_OFF        /* everything is compiled; the cache is not touched */
} clcache_mode;

/* Start from all zeros: a zero field takes the default beside it. */
typedef struct clcache_options {
    const char *directory; /* $CLCACHE_DIR, else $XDG_CACHE_HOME/clcache, else ~/.cache/clcache */
    const char *bundles;   /* read-only bundle files, colon-separated; $CLCACHE_BUNDLES */
    const char *log;       /* "stderr" or a file that gains a line per lookup; $CLCACHE_LOG */
    uint64_t max_size;     /* in bytes; $CLCACHE_MAX_SIZE, else 4 GiB */
    clcache_mode mode;
    uintptr_t no_workers; /* not 0: start no process, and keep no thread between calls; CLCACHE_WORKERS=0 */
    uintptr_t specialize; /* not 0: even with a complete entry, PoCL compiles for each new local size;
                             CLCACHE_SPECIALIZE=1 */
    void *reserved[2];
} clcache_options;

/* Opens a cache; options may be NULL. An unusable folder is no error, and neither is a malformed variable:
 * the first gives misses, the second its default, and the log names both. Fails for invalid arguments and for
 * lack of memory. Wherever a function takes a cache, NULL stands for one that is opened with the defaults at
 * first use and lasts as long as the process. */
CLCACHE_API int clcache_open(const clcache_options *options, clcache **cache);

/* Programs and reports outlive their cache. NULL is ignored. */
CLCACHE_API void clcache_close(clcache *cache);

/* ---- Reports ---- */

typedef struct clcache_report clcache_report;

typedef enum clcache_outcome {
    CLCACHE_HIT,   /* loaded from the cache */
    CLCACHE_MISS,  /* not in the cache */
    CLCACHE_BYPASS /* cannot be cached, or the cache is off */
} clcache_outcome;

/* What happened for one device. The report owns it; no string is NULL. */
typedef struct clcache_result {
    cl_device_id device;
    clcache_outcome outcome;
    const char *key;    /* 32 hex digits; empty for a bypass */
    const char *reason; /* where a hit came from, or why there was none and whether it was stored */
    const char *log;    /* the build log, also on a hit */
} clcache_result;

/* The result for each device in order, then NULL. A call that failed before any lookup has none. */
CLCACHE_API const clcache_result *clcache_report_result(const clcache_report *report, size_t index);

/* One line that names the cause of the call's error; empty after success. */
CLCACHE_API const char *clcache_report_message(const clcache_report *report);

/* NULL is ignored. */
CLCACHE_API void clcache_report_free(clcache_report *report);

/* ---- Building ----
 *
 * Each call gives a built program for the devices, or for all of the context's when devices is NULL. The
 * caller releases it with clReleaseProgram(). After an error *program is NULL. Unless report is NULL, *report
 * is set after success and after an error alike (to NULL only for lack of memory), and the caller frees it.
 * options is what clBuildProgram() takes, or NULL. */

/* Builds OpenCL C or SPIR-V from a file. Its includes are searched in its own folder, then under -I.
 * A path that is embedded in the program (see below) names that copy, and the file is not read. */
CLCACHE_API int clcache_build_file(clcache *cache, cl_context context, cl_uint num_devices,
                                   const cl_device_id *devices, const char *path, const char *options,
                                   cl_program *program, clcache_report **report);

/* Builds OpenCL C or SPIR-V from memory; length 0 means that source ends at a NUL. Its includes are searched
 * in the working directory, then under -I. */
CLCACHE_API int clcache_build_source(clcache *cache, cl_context context, cl_uint num_devices,
                                     const cl_device_id *devices, const char *source, size_t length,
                                     const char *options, cl_program *program, clcache_report **report);

/* A source or a header: the bytes at data, or without data the file called name. */
typedef struct clcache_input {
    const char *name;    /* with data: what logs call it, and what an #include of a header spells */
    const void *data;    /* OpenCL C or SPIR-V */
    size_t size;         /* 0: data ends at a NUL */
    const char *options; /* for this source alone, after the request's; may be NULL */
} clcache_input;

/* Start from all zeros. */
typedef struct clcache_request {
    const clcache_input *inputs;
    size_t num_inputs;
    const clcache_input *headers; /* in memory; searched before the working directory and -I */
    size_t num_headers;
    const char *options;
    const char *link_options; /* not NULL: compile and link in two steps even a single input */
    void *reserved[4];
} clcache_request;

/* The general form. Several inputs are compiled one by one and linked into one program. */
CLCACHE_API int clcache_build(clcache *cache, cl_context context, cl_uint num_devices,
                              const cl_device_id *devices, const clcache_request *request,
                              cl_program *program, clcache_report **report);

/* Optional: call before creating a context. With an empty cache of its own, NVIDIA's driver compiles some
 * kernels while it does that. This gives it those that `clcc build` saved. Does nothing on other drivers. */
CLCACHE_API int clcache_prepare(clcache *cache, cl_device_id device);

/* Optional: does now what happens by itself within a second or so, and at exit. For each program built
 * through this cache, released or not, adds to its entry the machine code that the driver has made for
 * launches. Compiles nothing, and does nothing on drivers that make no such code. Fails with
 * CLCACHE_NOT_STORED when there was code to add and the cache did not take it. */
CLCACHE_API int clcache_capture(clcache *cache);

/* ---- Embedding ----
 *
 * `clcc embed` writes a C file that holds sources, their headers and their machine code. Linked into an
 * executable or a shared library, it makes these two calls by itself, at loading and at unloading. In
 * between, its paths and its entries serve every cache of the process. Programs outlive it. A path that two
 * such files hold with different content gives CLCACHE_INVALID_ARGUMENT. The bytes are not copied. */
CLCACHE_API int clcache_embed(const void *bundle, size_t size);
CLCACHE_API void clcache_unembed(const void *bundle);

/* ---- Shipping without sources ---- */

/* Loads what `clcc build --name` stored and `clcc export` put in a bundle file. Reads that file alone: no
 * cache, and no CLCACHE_* variable. variant is NULL or empty for a program without variants. expected_digest
 * is NULL, or the 32 hex digits that `clcc show` gives as the digest of the program's sources and options.
 * Fails with CLCACHE_UNREADABLE for a missing, damaged or untrusted bundle, and with CLCACHE_NOT_CACHED when
 * it has no such program for a device and its driver; the report's message then says what it does have. The
 * other arguments are as above. */
CLCACHE_API int clcache_load_named(const char *bundle, cl_context context, cl_uint num_devices,
                                   const cl_device_id *devices, const char *name, const char *variant,
                                   const char *expected_digest, cl_program *program, clcache_report **report);

/* ---- Settings: small named values, such as tuning results. Never evicted; bundles carry them. ---- */

#define CLCACHE_MAX_SETTING_SIZE 1048576

/* Fails with CLCACHE_NOT_STORED or CLCACHE_TOO_LARGE. */
CLCACHE_API int clcache_setting_put(clcache *cache, const char *name, const void *data, size_t size);

/* *size is the room at data on entry and the value's size on return. The local cache is asked before the
 * bundles. Fails with CLCACHE_NOT_CACHED, or CLCACHE_TOO_LARGE when the value does not fit. */
CLCACHE_API int clcache_setting_get(clcache *cache, const char *name, void *data, size_t *size);

#ifdef __cplusplus
}
#endif

#endif
