/* The functions that the files of driver/pocl share. pocl.c explains how PoCL compiles. */
#ifndef DRIVER_POCL_POCL_H
#define DRIVER_POCL_POCL_H

#include "driver/code.h"
#include "driver/driver.h"
#include "driver/pocl/archive.h"

/* The name of the hidden kernel with which PoCL initializes program-scope variables. */
#define POCL_INITIALIZER "pocl.gvar.init"

/* A specialization's shared object defines a function that is named for the kernel between these two. */
#define POCL_SYMBOL_PREFIX "_pocl_kernel_"
#define POCL_SYMBOL_SUFFIX "_workgroup"

/* ---- code.c ---- */

/* Returns the name of the folder that a binary is unpacked into. Its open and its sealed form get different
 * ones. */
digest pocl_folder_name(const pocl_archive *archive, span origin, bool is_open);

/* Adds a specialization to a kernel, unless the kernel has it or has reached its limit. */
bool pocl_add_specialization(pocl_kernel *kernel, pocl_file file);

/* ---- folder.c ---- */

/* Appends the folder in which PoCL keeps its cache. */
void pocl_add_cache_folder(buffer *path);

/* Appends the path that is `levels` above a program's folder, and returns the buffer's text. */
const char *pocl_folder_above(const char *folder, int levels, buffer *path);

/* Removes the bitcode, and for CODE_STRICT also each kernel that has no size-independent code. */
void pocl_seal(pocl_archive *archive, code_form form);

/* Checks that PoCL can compile with its cache in this folder. Returns 0 or an errno value. */
int pocl_check_cache_folder(const char *path);

/* ---- compile.c, for workers ---- */

#define POCL_SPECIALIZATION_VARIABLE "POCL_BINARY_SPECIALIZE_WG"

void pocl_before_query(const device_info *device, cl_program program);
completion_result pocl_complete(completion_job *job);
bool pocl_compile_kernel(completion_job *job, launch_size wanted);
void pocl_after_job(void);

/* ---- local_size.c, for workers ---- */

bool pocl_choose_local_size(cl_context context, cl_device_id device, size_t size[3]);

/* ---- stub.c ---- */

/* Appends a shared object that defines these symbols, each ended by a NUL, and holds no code. */
void pocl_write_stub(span symbols, buffer *out);

#endif
