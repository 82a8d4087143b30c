/* Reads, merges and unpacks binaries that hold separate machine code for each kernel and launch size. Such a
 * binary can lack some code and gain it later. Only PoCL's binaries are of this kind, so driver/pocl
 * implements these functions. None of them makes an OpenCL call, and each fails for a binary of another kind.
 * - A specialization is a kernel's code for one launch size (see driver/launch_size.h).
 * - Size-independent code is a kernel's code for any launch size.
 * - A binary is open if it has the bitcode from which the driver compiles specializations, and else
 *   sealed. */
#ifndef DRIVER_CODE_H
#define DRIVER_CODE_H

#include "base/list.h"
#include "base/reason.h"
#include "driver/launch_size.h"

/* The most specializations that a kernel keeps. This bounds the size of an entry and the time of a hit. */
enum { CODE_MAX_LAUNCH_SIZES = 128 };

typedef struct {
    span name;          /* points into the binary */
    size_t required[3]; /* reqd_work_group_size, or zeros */
    bool has_size_independent_code;
    size_t num_launch_sizes; /* the number of its specializations */
} code_kernel;

typedef LIST(code_kernel) code_kernel_list;

/* Fills `kernels`. Unless `launch_sizes` is NULL, it gains a line for each specialization, and an "any" line
 * for each kernel with size-independent code. */
bool code_list(span binary, code_kernel_list *kernels, buffer *launch_sizes);

/* Appends a copy of `binary` to which the code of the others is added. Returns false if they add nothing. */
bool code_merge(span binary, const span *others, size_t count, buffer *out);

/* Appends a binary with the bitcode and only this kernel, which is all that a worker needs to compile it. */
bool code_cut(span binary, span kernel, buffer *out);

/* Appends a binary to give to an application, which any process can load. It carries the entry's key, for
 * code_find_key(). `origin` is as for code_place(). */
bool code_hand_out(span binary, span origin, digest key, buffer *out);
bool code_find_key(span binary, digest *key);

/* Whether the binary has its bitcode, so that the driver could compile from it. */
bool code_is_open(span binary);

/* ---- The folder from which the driver loads the code ---- */

typedef enum {
    CODE_OPEN,   /* the driver compiles each new launch size, into the folder */
    CODE_SEALED, /* nothing is compiled; a kernel without size-independent code must not be launched */
    CODE_STRICT  /* sealed, and each kernel without size-independent code is left out */
} code_form;

/* Chooses the form for a program in which only some kernels have size-independent code. That is CODE_SEALED,
 * and the other kernels then come from a second, open program. It is CODE_OPEN if the kernels share
 * program-scope variables, because they must then all come from one program. */
code_form code_mixed_form(span binary);

typedef struct {
    buffer binary;     /* to give to the driver */
    buffer folder;     /* no process removes it while this one lives */
    bool is_transient; /* the driver removes the folder when the program is released */
} placed_code;

/* Writes the binary's files where the driver will look for them. `origin` is any text that names what else
 * the code depends on: two binaries share a folder only if their origins are equal. `limit` bounds the total
 * size of all such folders, in bytes. Free `out` after a failure too. */
bool code_place(span binary, span origin, code_form form, uint64_t limit, placed_code *out, reason *why);
void placed_code_free(placed_code *self);

/* Writes the files of a sealed binary again if another process has removed this kernel's code. */
void code_restore(const placed_code *placed, const char *kernel);

/* Appends the folder that a binary from code_hand_out() is loaded into. */
bool code_folder_of(span binary, buffer *folder);

/* Counts the specializations and the size-independent code in a folder, without opening any file. */
size_t code_count(const char *folder);

/* Marks the files that a folder holds now, so that code_collect() ignores them in every process. */
void code_disown(const char *folder);

/* Appends a copy of `binary` to which the folder's new code is added; returns false if there is none.
 * `found`, unless NULL, is called for each new launch size, even past CODE_MAX_LAUNCH_SIZES, with the time at
 * which its file was written, as clock_wall() counts it. `limit` is as for code_place(). */
bool code_collect(span binary, const char *folder, uint64_t limit, buffer *out,
                  void (*found)(void *user, launch_size each, uint64_t written), void *user);

#endif
