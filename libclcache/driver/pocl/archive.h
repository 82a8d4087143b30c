/* PoCL's binary: an archive of one folder of its kernel cache. Versions 9 to 11, which are PoCL 3.1 to 7.1.
 */
#ifndef DRIVER_POCL_ARCHIVE_H
#define DRIVER_POCL_ARCHIVE_H

#include "base/buffer.h"

typedef struct {
    span path; /* within the folder, such as "/blur/8-8-1-goffs0/blur.so" */
    span content;
} pocl_file;

typedef struct {
    span name;
    size_t required[3]; /* reqd_work_group_size, or zeros */
    span metadata;      /* all of the record between its sizes and its files */
    buffer files;       /* of pocl_file */
    bool left_out;      /* of what is written */
} pocl_kernel;

/* Its spans point into the bytes that it was read from. */
typedef struct {
    span head;      /* all before the files */
    span folder;    /* within PoCL's cache */
    buffer files;   /* of pocl_file: those of no kernel, such as the bitcode */
    buffer groups;  /* of size_t: where each group of those files ends */
    buffer kernels; /* of pocl_kernel */
} pocl_binary;

/* False for anything but a whole binary of a known version. Free it either way. */
bool pocl_binary_read(span bytes, pocl_binary *out);
void pocl_binary_free(pocl_binary *self);

/* Appends the binary. With `rename`, its folder becomes one named for this content. */
void pocl_binary_write(const pocl_binary *self, bool rename, buffer *out);

/* Whether the folder is one that pocl_binary_write() named. */
bool pocl_binary_is_renamed(const pocl_binary *self);

#endif
