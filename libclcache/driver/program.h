/* Creates and queries OpenCL programs with the standard calls alone: it compiles a recipe, loads binaries,
 * and gets a program's binary. Nothing here uses a cache. */
#ifndef DRIVER_PROGRAM_H
#define DRIVER_PROGRAM_H

#include "driver/device_info.h"
#include "recipe/recipe.h"

typedef LIST(cl_device_id) device_id_list;
typedef LIST(cl_program) cl_program_list;

/* The library marks a program as its own by a query with no value and this number as the size. Our layer
 * recognises that query, and then leaves the program alone. */
#define PROGRAM_IS_OURS 0x636c6363

typedef void(CL_CALLBACK *build_callback)(cl_program program, void *user);

typedef struct {
    cl_context context;
    cl_uint count;
    const cl_device_id *ids;
    const driver *driver; /* that of the first device */
} device_set;

/* Returns a set of one device, which points into *device. */
device_set device_alone(cl_context context, const device_info *device);

typedef struct {
    cl_program program; /* NULL after an error */
    buffer *logs;       /* the caller provides one for each device */
    reason uncertain;   /* if not empty, why the program may differ from what the key describes */
    uint64_t nanoseconds;
    /* This may be NULL. For each unit of a link it has the compiled object, or NULL to compile the unit. */
    const cl_program *objects;
} compilation;

/* Compiles the recipe's snapshot, which is a private copy of the files that were hashed. If that lacks a
 * header, falls back on an uncached build, in which the driver searches for headers itself, and sets
 * `uncertain`. */
int program_compile(device_set devices, const recipe *from, compilation *out);

/* Creates a program from source, and marks it so that our layer leaves it alone. */
cl_program program_from_text(cl_context context, span text, int *error);

/* Calls clCompileProgram with headers that are in memory. */
int program_compile_object(device_set devices, cl_program program, const char *options,
                           const clcache_input *headers, size_t num_headers);

/* Returns the options to build a binary of this recipe with, or NULL for an object, which is not built. */
const char *program_load_options(const recipe *from);

/* Creates a program from one binary for each device, and builds it unless `options` is NULL. The caller must
 * have verified the binaries, because a damaged one can abort or hang a driver. */
int program_load(device_set devices, const span *binaries, const char *options, cl_program *program);

/* ---- Queries ---- */

/* Appends the devices that the program was created for. */
int program_list_devices(cl_program program, device_id_list *out);

/* Fills an empty buffer with the kernels' names, separated by semicolons. It stays empty if there is no
 * kernel. */
int program_kernel_names(cl_program program, buffer *names);

/* Does the same, but reads the names from the driver's own binary if asking this driver may crash it. */
int program_list_kernels(cl_program program, const driver *owner, span binary, buffer *names);

/* Fills an empty buffer with the kernel's name. */
void kernel_name(cl_kernel kernel, buffer *name);

/* Returns false if asking for the program's binary may abort this process. */
bool program_is_safe_to_query(cl_program program, const driver *owner);

/* Appends the program's binary for the device at `index` in the set that it was built for. */
int program_binary(cl_program program, device_set devices, cl_uint index, buffer *binary);

#endif
