/* Collects the kernels of a whole build, to report two things at its end: settings that name a kernel which
 * no program has, and kernels that would be faster if they were compiled for a local size. */
#ifndef CLCC_COMPILE_KERNEL_REVIEW_H
#define CLCC_COMPILE_KERNEL_REVIEW_H

#include "cache/coverage.h"
#include "plan/plan.h"

typedef struct {
    table names;                   /* of every kernel that was built */
    bool lacks_some_programs;      /* some program gave no entry, so its kernels are unknown */
    table unspecialized;           /* the kernels that have only size-independent code */
    name_list unspecialized_names; /* the same, for the message */
} kernel_review;

/* `built` is NULL for a program that gave no entry. */
void kernel_review_add(kernel_review *self, const entry *built);

/* Prints the findings, frees the review, and returns an exit status. */
int kernel_review_finish(kernel_review *self, const plan *work, bool quiet);

#endif
