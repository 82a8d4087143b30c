/* What pocl.c and pocl_finish.c share. */
#ifndef DRIVER_POCL_POCL_H
#define DRIVER_POCL_POCL_H

#include "driver/driver.h"
#include "driver/pocl/archive.h"

bool pocl_has_variant(const pocl_kernel *kernel, const char *name);

/* Appends the binary's folder in PoCL's cache; false when there is no such cache. */
bool pocl_add_place(const pocl_binary *binary, buffer *place);

/* Replaces the bytes, which `binary` may point into, and names the folder for the new content. */
bool pocl_rewrite(const pocl_binary *binary, buffer *bytes);

bool pocl_collect(const char *place, buffer *bytes);
finish_result pocl_finish(finishing *job);

#endif
