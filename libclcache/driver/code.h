/* Binaries that hold machine code kernel by kernel and launch size by launch size, so that they can be
 * partial, grow and merge. Only PoCL's are of this kind, and driver/pocl implements these. None of them makes
 * an OpenCL call, and each fails for a binary of another kind. */
#ifndef DRIVER_CODE_H
#define DRIVER_CODE_H

#include "base/list.h"
#include "base/reason.h"
#include "driver/launch_size.h"

/* A kernel gains no more launch sizes than this, so that an entry and the time of a hit are bounded. */
enum { CODE_MAX_LAUNCH_SIZES = 128 };

typedef struct {
    span name;               /* points into the binary */
    size_t required[3];      /* reqd_work_group_size, or zeros */
    bool has_generic;        /* size-independent code, which serves any launch */
    size_t num_launch_sizes; /* besides that */
} code_kernel;

typedef LIST(code_kernel) code_kernel_list;

/* Fills `kernels`. `launch_sizes`, unless NULL, gains a line for each piece of code. */
bool code_list(span binary, code_kernel_list *kernels, buffer *launch_sizes);

/* Appends the first binary with the code that only the others have. False when they have none. */
bool code_merge(span binary, const span *others, size_t count, buffer *out);

/* Appends what a worker needs to compile one kernel. */
bool code_cut(span binary, span kernel, buffer *out);

/* Appends a binary to give to an application, which any process can load. It carries the entry's key, for
 * code_find_key(). `origin` is as for code_place(). */
bool code_hand_out(span binary, span origin, digest key, buffer *out);
bool code_find_key(span binary, digest *key);

/* Whether the driver could compile from this binary. */
bool code_is_open(span binary);

/* ---- The folder from which the driver loads the code ---- */

typedef enum {
    CODE_OPEN,   /* a launch of a new launch size is compiled, into the folder */
    CODE_SEALED, /* nothing is compiled; a kernel without size-independent code must not be launched */
    CODE_STRICT  /* sealed, and such a kernel is absent */
} code_form;

/* The form for a program of which only some kernels have size-independent code: sealed, unless its kernels
 * share variables, and so cannot come from two programs. */
code_form code_mixed_form(span binary);

typedef struct {
    buffer binary;     /* to give to the driver */
    buffer folder;     /* held against removal for the life of this process */
    bool is_transient; /* the driver removes the folder when the program is released */
} placed_code;

/* Puts the files where the driver will look for them. `origin` is what else the code depends on: binaries
 * share a folder only if it is the same. `limit` bounds all such folders, in bytes. Free `out` either way. */
bool code_place(span binary, span origin, code_form form, uint64_t limit, placed_code *out, reason *why);
void placed_code_free(placed_code *self);

/* Writes sealed code again if another process has removed this kernel's. */
void code_restore(const placed_code *placed, const char *kernel);

/* Appends the folder that a binary from code_hand_out() is loaded into. */
bool code_folder_of(span binary, buffer *folder);

/* The number of launch sizes whose code is in a folder, size-independent code included. Reads no file. */
size_t code_count(const char *folder);

/* Keeps what is in a folder now from ever being collected, by any process. */
void code_disown(const char *folder);

/* Appends the binary with the code that only the folder has; false when there is none. `found` is called for
 * each such launch size, also past CODE_MAX_LAUNCH_SIZES, with the time of its file on clock_wall(). */
bool code_collect(span binary, const char *folder, uint64_t limit, buffer *out,
                  void (*found)(void *user, launch_size each, uint64_t written), void *user);

#endif
