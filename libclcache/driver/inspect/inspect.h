/* Reads figures about each kernel, such as its registers and its code size, from each vendor's binary, for
 * `clcc inspect`. This folder is linked only into the tool. A binary may hold any bytes at all: these
 * functions never read outside it. */
#ifndef DRIVER_INSPECT_INSPECT_H
#define DRIVER_INSPECT_INSPECT_H

#include "base/list.h"
#include "driver/device_info.h"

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
    const char *package; /* what a user must install to get the program */
    const char *options[3];
    const char
        /* An option to which the kernel's `selection` is appended. It is NULL if the file holds only that
         * kernel. */
        *selector;
} disassembler;

/* What is known about one kernel. The spans point into the binary. */
typedef struct {
    span name;
    int64_t figures[NUM_FIGURES];

    const disassembler *tool; /* NULL when there is no machine code that we can show */
    span file;                /* the bytes to give to the tool */
    span selection;
    uint32_t symbol; /* selects the kernel by number, if `selection` is empty */
} kernel_report;

typedef LIST(kernel_report) kernel_report_list;

/* Fills `kernels`, which stays empty for a binary of an unknown kind, and for a damaged one. */
void inspect_binary(span binary, kernel_report_list *kernels);

/* Asks the driver for the figures that the binary did not give. Kernels that the list lacks are added to it,
 * and their names point into `names`. */
void inspect_program(cl_program program, const device_info *device, kernel_report_list *kernels,
                     buffer *names);

/* Appends a kernel of which nothing is known yet. Returns NULL if memory ran out. */
kernel_report *kernel_report_add(kernel_report_list *kernels, span name);

/* ---- A reader for each kind of binary, which returns false for any other kind ---- */

bool inspect_nvidia(span binary, kernel_report_list *kernels);
bool inspect_amd(span binary, kernel_report_list *kernels);
bool inspect_intel_gpu(span binary, kernel_report_list *kernels);
bool inspect_intel_cpu(span binary, kernel_report_list *kernels);
bool inspect_pocl(span binary, kernel_report_list *kernels);

#endif
