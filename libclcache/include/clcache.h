/* libclcache builds OpenCL programs through a cache of their compiled code.
 *
 * Replace clCreateProgramWithSource() and clBuildProgram() with one call:
 *
 *     cl_program program;
 *     int error = clcache_build_file(NULL, context, 0, NULL, "blur.cl", "-DRADIUS=3", &program, NULL);
 *
 * Words:
 * - The cache is a folder that any number of processes may share. An entry is what it holds for one program
 *   on one kind of device: the compiled code and the build log.
 * - An entry is found by its key, a hash of the source, the headers that it includes, the options, the device
 *   and the driver. A change to any of these gives another key, so outdated code is never loaded.
 * - A build is a hit when the program is loaded from an entry. It is a miss when there is no usable entry:
 *   the program is then compiled, and stored for the next time. It is a bypass when the cache is off or no
 *   certain key can be made: the program is then compiled and not stored.
 * - A complete entry has machine code for every launch of every kernel. The command `clcc build` makes one,
 *   and so does a miss on most drivers. A partial entry leaves the driver something to compile. A miss on
 *   PoCL stores one, because PoCL compiles each kernel at its first launch with each local size. A thread of
 *   the library adds that code to the entry.
 * - A bundle is a read-only file of entries, made by `clcc export`, that takes them to other machines.
 * - A worker is a process of the program clcache-worker, which the library starts to compile a miss on PoCL
 *   and NVIDIA. Ship that program beside the library; without it, your own process compiles. A worker is not
 *   a child of your process, inherits none of its descriptors, and ends when your process does.
 * - Strict mode (CLCACHE_MODE_STRICT) never compiles: a miss, a bypass and a partial entry each fail the
 *   build. The exception is an entry that lacks only kernels that `clcc build` skipped or could not compile.
 *   It is loaded, and clCreateKernel() does not find those kernels.
 *
 * Caveats:
 * - Entries are executable code. Whoever can write to a cache or a bundle can run code in every process that
 *   reads it. A setuid process gets no cache.
 * - A damaged, full or unwritable cache is not an error, except that strict mode fails on the miss. The
 *   program is compiled, and the build's report (see "Reports") says why.
 * - A program from the cache is created from a binary, so a driver may answer CL_PROGRAM_SOURCE,
 *   CL_PROGRAM_BUILD_LOG and CL_KERNEL_ATTRIBUTES with empty text. Take the log from the report.
 *
 * A function that returns int gives 0 for success, or else an OpenCL error code or a CLCACHE_* error code.
 * Except for clcache_embed(), no call keeps a pointer to your strings, arrays or structs after it returns.
 * Threads may share a cache and make any calls on it at the same time, except clcache_close(). The library
 * prints nothing unless you ask for a log, and never uses the network.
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
    CLCACHE_INVALID_ARGUMENT = -20001, /* an argument is NULL, malformed or out of range */
    CLCACHE_UNREADABLE = -20002,       /* a file is missing, forbidden or not a regular file */
    CLCACHE_NOT_TEXT = -20003,         /* a source is UTF-16 or binary */
    CLCACHE_TOO_LARGE = -20004,        /* an input is past a stated limit */
    CLCACHE_NOT_CACHED = -20005,       /* strict mode would have to compile, or a name is not found */
    CLCACHE_NOT_STORED = -20006,       /* a call whose only purpose is to store could not store */
    CLCACHE_UNSUPPORTED = -20007       /* the device lacks what the call needs */
};

/* Describes any code that this library returns. The text is static: do not free it. */
CLCACHE_API const char *clcache_strerror(int error);

/* Returns the library's version, such as "1.0.0". The text is static. */
CLCACHE_API const char *clcache_version(void);

/* ---- Caches ---- */

typedef struct clcache clcache;

typedef enum clcache_mode {
    CLCACHE_MODE_DEFAULT,   /* as $CLCACHE_MODE says, else CLCACHE_MODE_READWRITE */
    CLCACHE_MODE_READWRITE, /* a miss is compiled and stored */
    CLCACHE_MODE_READONLY,  /* a miss is compiled, and nothing is stored */
    CLCACHE_MODE_STRICT,    /* a build that would have to compile fails with CLCACHE_NOT_CACHED */
    CLCACHE_MODE_REFRESH,   /* every program is compiled, and replaces its entry */
    CLCACHE_MODE_OFF        /* every program is compiled, and nothing is read or stored */
} clcache_mode;

/* Set the whole struct to zero, then the fields that you need. A field that is zero takes its value from the
 * environment variable named above it. */
typedef struct clcache_options {
    /* The cache's folder, which is created when it is needed. The default is $CLCACHE_DIR, else
     * $XDG_CACHE_HOME/clcache, else ~/.cache/clcache. */
    const char *directory;
    /* The paths of bundles to search as well, separated by colons. The default is $CLCACHE_BUNDLES. */
    const char *bundles;
    /* "stderr", or a file to append to: it gets a line for each hit, miss and bypass. The default is
     * $CLCACHE_LOG, else no log. */
    const char *log;
    /* The size limit in bytes, past which the least recently used entries are removed. The default is
     * $CLCACHE_MAX_SIZE, else 4 GiB. */
    uint64_t max_size;
    /* The default is $CLCACHE_MODE: readwrite, readonly, strict, refresh or off. */
    clcache_mode mode;
    /* If not 0, or with CLCACHE_WORKERS=0, the library starts no worker and keeps no thread between calls. A
     * miss on PoCL then takes longer, and a miss on NVIDIA stores a partial entry. */
    uintptr_t no_workers;
    /* If not 0, or with CLCACHE_SPECIALIZE=1, PoCL compiles a kernel for each new local size even when the
     * entry is complete. That delays the first such launch, and may give faster code. */
    uintptr_t specialize;
    void *reserved[2];
} clcache_options;

/* Opens a cache with options of your own, or with the defaults if `options` is NULL. Close it with
 * clcache_close(). Most applications need neither call: wherever a function takes a cache, NULL stands for
 * one that is opened with the defaults at its first use and lasts as long as the process.
 *
 * Fails only for an invalid argument or for lack of memory. With a folder that cannot be used, builds miss. A
 * malformed variable is treated as not set. The log names both problems. */
CLCACHE_API int clcache_open(const clcache_options *options, clcache **cache);

/* Programs and reports stay valid after their cache is closed. Does nothing for NULL. */
CLCACHE_API void clcache_close(clcache *cache);

/* ---- Reports: what a build did on each device, and why it failed ---- */

typedef struct clcache_report clcache_report;

typedef enum clcache_outcome {
    CLCACHE_HIT,   /* the program was loaded from an entry */
    CLCACHE_MISS,  /* there was no usable entry */
    CLCACHE_BYPASS /* the program cannot be cached, or the cache is off */
} clcache_outcome;

/* What happened on one device. It is valid until its report is freed, and none of its strings is NULL. */
typedef struct clcache_result {
    cl_device_id device;
    clcache_outcome outcome;
    const char *key;    /* 32 hex digits; empty for a bypass */
    const char *reason; /* for people: where a hit came from, or why there was none */
    const char *log;    /* the build log, also on a hit, unless the entry came from a bundle */
} clcache_result;

/* Returns the result for the device at `index`, in the order of the build's devices, or NULL past the last
 * one. A call that failed before it searched the cache has no results. */
CLCACHE_API const clcache_result *clcache_report_result(const clcache_report *report, size_t index);

/* Returns one line that names the cause of the call's error, or "" after success. The report owns it. */
CLCACHE_API const char *clcache_report_message(const clcache_report *report);

/* Does nothing for NULL. */
CLCACHE_API void clcache_report_free(clcache_report *report);

/* ---- Building ----
 *
 * Each call sets *program to a program that is built for the `num_devices` devices in `devices`, or for all
 * of the context's devices if `devices` is NULL. Release it with clReleaseProgram(). After an error *program
 * is NULL. A source that does not compile gives the driver's error code, and the compiler's messages are in
 * the log of each result.
 *
 * `options` is what clBuildProgram() takes, or NULL. `report` may be NULL. Otherwise *report is set after
 * success and after an error alike, and you free it with clcache_report_free(). It is set to NULL only for
 * lack of memory, and the functions above accept that. */

/* Builds OpenCL C or SPIR-V from a file. The files that it includes are searched for in its own folder, then
 * in the -I folders. If the path is embedded (see "Embedding"), the embedded copy is built, and no file is
 * read. */
CLCACHE_API int clcache_build_file(clcache *cache, cl_context context, cl_uint num_devices,
                                   const cl_device_id *devices, const char *path, const char *options,
                                   cl_program *program, clcache_report **report);

/* Builds OpenCL C or SPIR-V from memory. A `length` of 0 means that `source` ends with a NUL. The files that
 * it includes are searched for in the working directory, then in the -I folders. */
CLCACHE_API int clcache_build_source(clcache *cache, cl_context context, cl_uint num_devices,
                                     const cl_device_id *devices, const char *source, size_t length,
                                     const char *options, cl_program *program, clcache_report **report);

/* A source or a header. It is the bytes at `data`, or the file called `name` if `data` is NULL. */
typedef struct clcache_input {
    const char *name;    /* with `data`: its name in logs, and for a header in an #include */
    const void *data;    /* OpenCL C or SPIR-V */
    size_t size;         /* of `data` in bytes, or 0 if it ends with a NUL */
    const char *options; /* added to the request's options for this source alone; may be NULL */
} clcache_input;

/* What clcache_build() builds. Set the whole struct to zero, then the fields that you need. */
typedef struct clcache_request {
    const clcache_input *inputs; /* the sources; at least one */
    size_t num_inputs;
    const clcache_input *headers; /* in memory; found before those in the working directory and -I */
    size_t num_headers;
    const char *options;      /* for compiling every source */
    const char *link_options; /* for clLinkProgram(); unless NULL, even a single source is linked */
    void *reserved[4];
} clcache_request;

/* The general form of the two calls above. Several sources are compiled one by one, and linked into one
 * program. */
CLCACHE_API int clcache_build(clcache *cache, cl_context context, cl_uint num_devices,
                              const cl_device_id *devices, const clcache_request *request,
                              cl_program *program, clcache_report **report);

/* Optional: call this before you create a context for the device. NVIDIA's driver compiles some kernels of
 * its own while it creates a context, unless they are in the driver's own cache. This puts them there, if
 * `clcc build` or an earlier miss has saved them. It does nothing on other drivers, and fails only if the
 * device cannot be queried. */
CLCACHE_API int clcache_prepare(clcache *cache, cl_device_id device);

/* Optional: adds to their entries the machine code that PoCL has compiled at launches, for every program that
 * was built through this cache, even one that has been released. The library does this by itself every few
 * seconds (unless no_workers is set) and at exit. So call it before the process ends without running its exit
 * handlers, as with _exit() or exec(). It compiles nothing, and does nothing on other drivers. Fails with
 * CLCACHE_NOT_STORED if there was code to add and it could not be stored. */
CLCACHE_API int clcache_capture(clcache *cache);

/* ---- Embedding ----
 *
 * `clcc embed` writes a C file that holds a bundle of sources, their headers and their entries. Link that
 * file into an executable or a shared library. It makes these two calls by itself, when it is loaded and when
 * it is unloaded, so you need not call them. In between, every cache of the process finds its entries, and a
 * build of one of its paths reads the embedded source. If two such files hold different sources under one
 * path, a build of that path fails with CLCACHE_INVALID_ARGUMENT.
 *
 * The bytes are not copied, and must stay valid until clcache_unembed(). Programs stay valid after it. */
CLCACHE_API int clcache_embed(const void *bundle, size_t size);
CLCACHE_API void clcache_unembed(const void *bundle);

/* ---- Shipping without sources ---- */

/* Loads a program by its name, without its source: one that `clcc build --name` stored and `clcc export`
 * wrote to the bundle at the path `bundle`. It reads that file alone, and uses no cache and no CLCACHE_*
 * variable.
 *
 * A variant is a named list of macros with which a file was built; `variant` is NULL or "" for a program
 * without variants. `expected_digest` is NULL, or the 32 hex digits that `clcc show` gives as the digest of
 * the program's sources and options; a program with another digest is not loaded. The other arguments are as
 * under "Building".
 *
 * Fails with CLCACHE_UNREADABLE if the bundle is missing or damaged, or if other users could have changed it.
 * Fails with CLCACHE_NOT_CACHED if it has no such program for one of the devices and its driver; the report's
 * message then says what it does have. */
CLCACHE_API int clcache_load_named(const char *bundle, cl_context context, cl_uint num_devices,
                                   const cl_device_id *devices, const char *name, const char *variant,
                                   const char *expected_digest, cl_program *program, clcache_report **report);

/* ---- Settings ----
 *
 * A setting is a small named value that is kept in the cache, such as the result of tuning. The size limit
 * never removes one, and bundles can hold them. */

#define CLCACHE_MAX_SETTING_SIZE 1048576

/* Stores a copy of `size` bytes, in place of any setting of that name. Fails with CLCACHE_TOO_LARGE past
 * CLCACHE_MAX_SETTING_SIZE, and with CLCACHE_NOT_STORED if the cache cannot be written. */
CLCACHE_API int clcache_setting_put(clcache *cache, const char *name, const void *data, size_t size);

/* Copies a setting to `data`, from the cache's folder or else from a bundle. Set *size to the room at `data`;
 * the call changes it to the size of the value. Fails with CLCACHE_NOT_CACHED if there is no such setting,
 * and with CLCACHE_TOO_LARGE if it does not fit. To learn only the size, pass NULL with *size 0. */
CLCACHE_API int clcache_setting_get(clcache *cache, const char *name, void *data, size_t *size);

#ifdef __cplusplus
}
#endif

#endif
