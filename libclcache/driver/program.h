/* Programs by the plain path of the specification: from a recipe, from binaries, and back to a binary. */
#ifndef DRIVER_PROGRAM_H
#define DRIVER_PROGRAM_H

#include "driver/target.h"
#include "recipe/recipe.h"

typedef LIST(cl_device_id) device_id_list;
typedef LIST(cl_program) cl_program_list;

/* As the room in a query that asks for no value, this tells our own layer to leave a program alone. */
#define PROGRAM_IS_OURS 0x636c6363

typedef void(CL_CALLBACK *build_callback)(cl_program program, void *user);

typedef struct {
    cl_context context;
    cl_uint count;
    const cl_device_id *ids;
    const driver *driver; /* that of the first */
} device_set;

device_set device_alone(cl_context context, const target *device);

typedef struct {
    cl_program program; /* NULL after an error */
    buffer *logs;       /* the caller's, one for each device; they get neutral names */
    reason uncertain;   /* why the program may differ from the recipe's key; empty as a rule */
    uint64_t nanoseconds;
    const cl_program *objects; /* may be NULL. For each unit of a link: its object, or NULL to compile it */
} compilation;

/* Compiles the snapshot, or where that cannot work, lets the driver search for itself. */
int program_compile(device_set devices, const recipe *from, compilation *out);

/* A program that our own layer leaves alone. */
cl_program program_from_text(cl_context context, span text, int *error);

/* clCompileProgram with headers that are in memory. */
int program_compile_object(device_set devices, cl_program program, const char *options,
                           const clcache_input *headers, size_t num_headers);

/* The options that a binary of this recipe is built with; NULL for an object, which is not built. */
const char *program_load_options(const recipe *from);

/* `binaries` has one for each device. They must have been checked: a damaged one can abort or hang a driver.
 */
int program_load(device_set devices, const span *binaries, const char *options, cl_program *program);

/* ---- Queries ---- */

/* Appends the devices that the program was created for. */
int program_list_devices(cl_program program, device_id_list *out);

/* Fills an empty buffer with the names, a semicolon apart. It stays empty for a program without kernels. */
int program_kernel_names(cl_program program, buffer *names);

/* The same, from the driver's own binary for the program where that is safer. */
int program_list_kernels(cl_program program, const driver *owner, span binary, buffer *names);

/* Fills an empty buffer. */
void kernel_name(cl_kernel kernel, buffer *name);

/* False when asking for the program's binary may abort this process. */
bool program_is_safe_to_query(cl_program program, const driver *owner);

/* Appends the binary of the device at `index` of those that the program was built for. */
int program_binary(cl_program program, device_set devices, cl_uint index, buffer *binary);

#endif
