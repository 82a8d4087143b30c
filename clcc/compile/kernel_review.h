/* What a whole build has to say about kernels: names that match none, and those that could be faster. */
#ifndef CLCC_COMPILE_KERNEL_REVIEW_H
#define CLCC_COMPILE_KERNEL_REVIEW_H

#include "cache/coverage.h"
#include "plan/plan.h"

typedef struct {
    table names;     /* of every kernel that was built */
    bool is_partial; /* some program gave no entry, so its kernels are unknown */
    table generic;
    name_list generic_names; /* those that have only size-independent code */
} kernel_review;

/* `built` is NULL for a program that gave no entry. */
void kernel_review_add(kernel_review *self, const entry *built);

/* Frees. Returns an exit status, having said what is wrong. */
int kernel_review_finish(kernel_review *self, const plan *work, bool quiet);

#endif
