/* A substitute is the program that the layer builds, through the cache, in place of the application's. This
 * module has what clBuildProgram(), clCompileProgram() and clLinkProgram() share in making one.
 *
 * Whenever the cache gives no program, the application's own call goes to the driver, so that errors, their
 * logs and their callbacks are the driver's. Only strict mode refuses the call instead. */
#ifndef LAYER_SUBSTITUTE_H
#define LAYER_SUBSTITUTE_H

#include "cache/build.h"

/* The arguments of one of those three calls. */
typedef struct {
    recipe_kind kind;
    cl_uint num_devices;
    const cl_device_id *devices;
    const char *options;
    build_callback notify;
    void *user;
    cl_uint num_inputs; /* the headers of a compile, or the objects of a link */
    const cl_program *inputs;
    const char **names; /* of the headers */

    device_id_list chosen; /* `devices`, or all possible ones when that is NULL */
    reason why;            /* why strict mode refused the call */
} build_call;

/* What becomes of such a call. */
typedef enum {
    SERVED, /* a substitute was built */
    LEFT_TO_DRIVER,
    REFUSED,    /* strict mode does not allow it */
    HAS_KERNELS /* the program has kernels, which only the layer knows, so the call is invalid */
} verdict;

/* False for arguments that OpenCL calls invalid. Such a call is left to the driver, which gives the error. */
bool call_is_well_formed(const build_call *asked);

/* Fills `chosen`. Returns false, and leaves it empty, unless each device is among the possible ones and is
 * named only once. */
bool call_choose_devices(build_call *asked, const device_id_list *possible);

/* Logs a bypass for a call that cannot even be turned into a recipe, and returns what becomes of the call. */
verdict call_bypass(build_call *asked, const char *why);

size_t device_occurrences(const device_id_list *devices, cl_device_id device);

/* The result of a successful build, compile or link. It does not change while its program has kernels. */
typedef struct {
    build build;        /* its program is NULL for an object that came from the cache */
    recipe recipe;      /* only an object keeps its units, for links to come */
    char *options;      /* as the application gave them; may be NULL */
    input_list headers; /* copies of those given to clCompileProgram */
} substitute;

/* Returns NULL for lack of memory. */
substitute *substitute_create(const build_call *asked);

/* Builds the substitute's recipe, which the caller has filled in, for the chosen devices. `objects` is as in
 * the `compilation` of driver/program.h. */
verdict substitute_build(substitute *self, build_call *asked, cl_context context, const cl_program *objects);

void substitute_free(substitute *self);

/* Returns the part of the build that is for this device, or NULL if it was not built for the device. */
const lookup *substitute_lookup(const substitute *self, cl_device_id device);

#endif
