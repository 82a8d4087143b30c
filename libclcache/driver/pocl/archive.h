/* Reads and writes PoCL's binary, which is an archive of one folder of PoCL's cache. It holds the program's
 * bitcode, and for each kernel a record of metadata and the shared objects of its machine code. Versions 9 to
 * 12 of the format are known, which PoCL 3.1 to 7.2 write. */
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
    span metadata;      /* the kernel's record, without its leading sizes and its files */
    pocl_file_list files;
    bool left_out; /* pocl_archive_write() omits this kernel */
} pocl_kernel;

/* The spans of an archive point into the bytes that it was read from. */
typedef struct {
    span head;            /* the header, which is everything before the files */
    span folder;          /* where PoCL unpacks the archive, relative to its cache */
    pocl_file_list files; /* the files that belong to no kernel, such as the bitcode */
    size_list groups;     /* those files come in groups; this has the index at which each group ends */
    LIST(pocl_kernel) kernels;
} pocl_archive;

/* Returns false for anything but a whole archive of a known version. Free `out` after a failure too. */
bool pocl_archive_read(span bytes, pocl_archive *out);
void pocl_archive_free(pocl_archive *self);

/* Appends the archive, with its folder changed to POCL_OUR_FOLDERS followed by `name` in hex. If `name` is
 * NULL, the digest of the archive's content is used. */
#define POCL_OUR_FOLDERS "clcache/"
void pocl_archive_write(const pocl_archive *self, const digest *name, buffer *out);

/* Returns the file of bitcode from which PoCL compiles, or NULL if the archive is sealed. */
pocl_file *pocl_archive_bitcode(const pocl_archive *self);

/* Fills a table that leads from each kernel's name to its position in the archive's list. */
void pocl_index_kernels(const pocl_archive *self, table *positions);

/* PoCL keeps each specialization of a kernel in a folder that is named for the launch size, such as
 * "8-8-1-goffs0-smallgrid". The functions below refer to a specialization by that name. This is the name for
 * size-independent code. */
#define POCL_SIZE_INDEPENDENT "0-0-0"
typedef struct {
    char text[96];
} pocl_specialization;

pocl_specialization pocl_specialization_for(launch_size wanted);

/* Returns the middle part of the file's path, "/KERNEL/SPECIALIZATION/KERNEL.so". */
span pocl_specialization_of(const pocl_file *file);

/* Turns a specialization's name back into a launch size. */
launch_size pocl_launch_size_of(span kernel, span specialization);

/* Returns the kernel's file of machine code for a specialization, or NULL. */
const pocl_file *pocl_find_specialization(const pocl_kernel *kernel, span specialization);
bool pocl_has_size_independent_code(const pocl_kernel *kernel);

/* Whether a file is a whole shared object. PoCL's folders also hold temporary files. */
bool pocl_is_machine_code(pocl_file file);

#endif
