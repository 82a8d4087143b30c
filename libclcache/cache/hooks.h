/* Hooks intercept a few OpenCL calls on a program that was loaded from a PoCL entry, with or without the
 * layer.
 *
 * A sealed program (see loaded.h) needs them: PoCL 3.1 aborts when it is asked for such a program's binary,
 * and no version refuses to create a kernel that it has no code for. Under cl_khr_icd, every handle starts
 * with a pointer to the dispatch table through which the loader sends its calls. The program and its kernels
 * get a copy of that table, in which a few functions are ours. */
#ifndef CACHE_HOOKS_H
#define CACHE_HOOKS_H

#include "cache/loaded.h"

/* Puts hooks on a program, and frees `loaded` when the application has released the program and its kernels.
 * Returns false, and leaves `loaded` to the caller, when calls do not go through the dispatch table. */
bool hooks_attach(loaded_program *loaded);

/* Whether a program has hooks, from this copy of the library or from another in the same process. */
bool hooks_are_on(cl_program program);

/* Reports a launch to the copy of the library that hooked the program, which notes it in the journal and
 * passes it to background_specialize(). */
void hooks_report_launch(cl_program program, launch_size launched);

#endif
