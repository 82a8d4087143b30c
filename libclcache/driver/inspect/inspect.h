/* What a compiler made of each kernel, as each vendor's binary tells it. Only the tool has this folder's
 * code. A binary may be any bytes: none makes these functions read outside it. */
#ifndef DRIVER_INSPECT_INSPECT_H
#define DRIVER_INSPECT_INSPECT_H

#include "base/list.h"
#include "driver/target.h"

typedef enum {
    FIGURE_REGISTERS,
    FIGURE_SPILL_BYTES,
    FIGURE_LOCAL_BYTES,
    FIGURE_PRIVATE_BYTES,
    FIGURE_CODE_BYTES,
    FIGURE_MAX_WORK_GROUP,
    NUM_FIGURES
} figure;

enum { FIGURE_UNKNOWN = -1 };

/* A vendor's program that prints machine code. It takes its options, and then a file. */
typedef struct {
    const char *program;
    const char *package; /* that has it */
    const char *options[3];
    const char
        *selector; /* an option to end with the kernel's `selection`; NULL if the file is the kernel's */
} disassembler;

/* Its spans point into the binary. */
typedef struct {
    span name;
    int64_t figures[NUM_FIGURES];

    const disassembler *tool; /* NULL when there is no machine code that we can show */
    span file;                /* to give to that */
    span selection;
    uint32_t symbol; /* the selection, as a number, where that is empty */
} kernel_report;

typedef LIST(kernel_report) kernel_report_list;

/* Fills `kernels`, which stays empty for a binary of an unknown kind, and for a damaged one. */
void inspect_binary(span binary, kernel_report_list *kernels);

/* Adds what the driver answers for a program, where the binary told nothing. Kernels that the buffer lacks
 * are added, with their names in `names`. */
void inspect_program(cl_program program, const target *device, kernel_report_list *kernels, buffer *names);

/* Appends a kernel of which nothing is known yet. NULL when memory ran out. */
kernel_report *kernel_report_add(kernel_report_list *kernels, span name);

/* ---- One for each kind of binary. False for any other kind. ---- */

bool inspect_nvidia(span binary, kernel_report_list *kernels);
bool inspect_amd(span binary, kernel_report_list *kernels);
bool inspect_intel_gpu(span binary, kernel_report_list *kernels);
bool inspect_intel_cpu(span binary, kernel_report_list *kernels);
bool inspect_pocl(span binary, kernel_report_list *kernels);

#endif
