/* The rows of `clcc inspect`: one for each kernel of each program on each device. */
#ifndef CLCC_INSPECT_KERNEL_TABLE_H
#define CLCC_INSPECT_KERNEL_TABLE_H

#include "cache/entry.h"
#include "cli/command.h"

typedef struct {
    bool disassembles;
    json_t *rows;
    int status;      /* an exit status */
    reason reported; /* the last reason for a missing listing */
} kernel_table;

/* Adds the kernels of an entry. `present` is its device, or NULL where that is not here to be asked. False
 * when no kernel is known. */
bool kernel_table_add(kernel_table *self, const entry *program, span variant, const target *present);

/* Prints the rows, and releases them. */
void kernel_table_print(kernel_table *self, bool as_json);

#endif
