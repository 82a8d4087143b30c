/* The layer gives the cache to an application that knows nothing of it. The ICD loader loads it, and sends
 * the application's OpenCL calls through it. `below` (driver/direct/calls.h) is the table of the next layer
 * or of the drivers.
 *
 * The application keeps the driver's own handles, because extension functions do not pass through a layer. So
 * a program that it creates from source is real, but is never built. The layer builds a second program
 * through the cache, the substitute, and takes kernels and the answers to queries from that. */
#ifndef LAYER_LAYER_H
#define LAYER_LAYER_H

#include "base/buffer.h"
#include "driver/direct/calls.h"

/* Each of these puts the functions of one file into the layer's dispatch table. */
void intercept_contexts(cl_icd_dispatch *calls);
void intercept_handles(cl_icd_dispatch *calls);
void intercept_builds(cl_icd_dispatch *calls);
void intercept_links(cl_icd_dispatch *calls);
void intercept_queries(cl_icd_dispatch *calls);
void intercept_extensions(cl_icd_dispatch *calls);
void intercept_binaries(cl_icd_dispatch *calls);
void intercept_launches(cl_icd_dispatch *calls);

/* Gives the answer to a clGet...Info() query, whose last three arguments these are. */
cl_int reply(span answer, size_t room, void *value, size_t *size);

#endif
