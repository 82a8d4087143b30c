/* The rows of `clcc inspect`: one for each kernel of each program on each device. */
#ifndef CLCC_INSPECT_KERNEL_TABLE_H
#define CLCC_INSPECT_KERNEL_TABLE_H

#include "cache/entry.h"
#include "cli/command.h"

typedef struct {
    bool disassembles;
    json_t *rows;
    int status;      /* an exit status */
    reason reported; /* why the last disassembly failed, so that the message is not repeated */
} kernel_table;

/* Adds the kernels of an entry. `present` is its device, which is asked for more figures, or NULL if that is
 * absent. Returns false when no kernel was found. */
bool kernel_table_add(kernel_table *self, const entry *program, span variant, const device_info *present);

/* Prints the rows, and releases them. */
void kernel_table_print(kernel_table *self, bool as_json);

#endif
