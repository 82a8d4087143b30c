/* PoCL's binary: an archive of one folder of its kernel cache. Versions 9 to 12, which are PoCL 3.1 to 7.2.
 */
#ifndef DRIVER_POCL_ARCHIVE_H
#define DRIVER_POCL_ARCHIVE_H

#include "base/digest.h"
#include "base/list.h"
#include "driver/launch_size.h"

typedef struct {
    span path; /* within the folder, such as "/blur/8-8-1-goffs0/blur.so" */
    span content;
} pocl_file;

typedef LIST(pocl_file) pocl_file_list;

typedef struct {
    span name;
    size_t required[3]; /* reqd_work_group_size, or zeros */
    span metadata;      /* all of the record between its sizes and its files */
    pocl_file_list files;
    bool left_out; /* of what is written */
} pocl_kernel;

/* Its spans point into the bytes that it was read from. */
typedef struct {
    span head;            /* all before the files */
    span folder;          /* within PoCL's cache */
    pocl_file_list files; /* those of no kernel, such as the bitcode */
    size_list groups;     /* where each group of those files ends */
    LIST(pocl_kernel) kernels;
} pocl_archive;

/* False for anything but a whole archive of a known version. Free it either way. */
bool pocl_archive_read(span bytes, pocl_archive *out);
void pocl_archive_free(pocl_archive *self);

/* Appends the archive. Its folder becomes POCL_OUR_FOLDERS and `name`, or without one a name for its content.
 */
#define POCL_OUR_FOLDERS "clcache/"
void pocl_archive_write(const pocl_archive *self, const digest *name, buffer *out);

/* The first file of the archive if it is the bitcode, from which PoCL compiles; else NULL. */
pocl_file *pocl_archive_bitcode(const pocl_archive *self);

/* Fills a table that leads from each kernel's name to its position in the archive's list. */
void pocl_index_kernels(const pocl_archive *self, table *positions);

/* A specialization is a kernel's code for one launch size, in a folder such as "8-8-1-goffs0-smallgrid". */
#define POCL_SIZE_INDEPENDENT "0-0-0"
typedef struct {
    char text[96];
} pocl_specialization;

pocl_specialization pocl_specialization_for(launch_size wanted);

/* The middle of "/KERNEL/VARIANT/KERNEL.so". */
span pocl_specialization_of(const pocl_file *file);
launch_size pocl_launch_size_of(span kernel, span specialization);

/* Returns the kernel's file of machine code for a specialization, or NULL. */
const pocl_file *pocl_find_specialization(const pocl_kernel *kernel, span specialization);
bool pocl_has_size_independent_code(const pocl_kernel *kernel);

/* Whether a file is a whole shared object. PoCL's folders also hold temporary files. */
bool pocl_is_machine_code(pocl_file file);

#endif
