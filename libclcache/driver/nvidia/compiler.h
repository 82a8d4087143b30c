/* The compiler libraries of NVIDIA's driver, which need no GPU. They are called as release 580 of the driver
 * calls them: source to bitcode, bitcode to PTX, and PTX to a cubin. Only workers load them.
 *
 * Each step appends to `log` and fills the empty `out`. `capability` is 90 for sm_90. */
#ifndef DRIVER_NVIDIA_COMPILER_H
#define DRIVER_NVIDIA_COMPILER_H

#include "base/buffer.h"
#include "base/list.h"
#include "base/reason.h"

/* Loads the libraries and checks that they know this GPU. Call it before the other functions. */
bool nvidia_compiler_load(unsigned capability, reason *why);

typedef struct {
    const char *name;
    const char *text;
} nvidia_header;

typedef LIST(nvidia_header) nvidia_header_list;

/* Appends the given options, and those that the driver adds for both steps from source to PTX. */
void nvidia_add_options(unsigned capability, const char *given, buffer *options);

/* Compiles source to bitcode. `headers` may be NULL. */
bool nvidia_compile_source(unsigned capability, const char *source, const char *options,
                           const nvidia_header_list *headers, buffer *out, buffer *log);

/* Links modules of bitcode into one. */
bool nvidia_link_bitcode(const span_list *modules, buffer *out, buffer *log);

/* Compiles bitcode to PTX, whose size does not include a final NUL. `options` may be NULL. */
bool nvidia_compile_bitcode(unsigned capability, span bitcode, const char *options, buffer *out, buffer *log);

/* Assembles PTX into a cubin, on all cores. `is_linked` is true for the result of clLinkProgram, which the
 * driver assembles without -pic=false. */
bool nvidia_assemble(unsigned capability, span ptx, const char *options, bool is_linked, buffer *out,
                     buffer *log);

#endif
