/* Answers a few calls for a loaded program in place of its driver, also where there is no layer.
 *
 * PoCL 3.1 aborts when a program without bitcode is asked for its binary, and no version refuses a kernel
 * that it has no code for. Under cl_khr_icd, a handle starts with a pointer to the table through which the
 * loader sends its calls. This program and its kernels get a copy of that table, in which a few functions are
 * ours. */
#ifndef CACHE_HOOKS_H
#define CACHE_HOOKS_H

#include "cache/loaded.h"

/* Takes over the record until the application's last release. False when calls do not go through the table.
 */
bool hooks_attach(loaded_program *loaded);

/* Whether a program has hooks, from this copy of the library or from another in the same process. */
bool hooks_are_on(cl_program program);

/* Tells such a program of a launch, for the journal and for learn_launch(). */
void hooks_report_launch(cl_program program, launch_size launched);

#endif
