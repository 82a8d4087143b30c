/* Disassembles a kernel by running its vendor's disassembler. */
#ifndef CLCC_INSPECT_DISASSEMBLY_H
#define CLCC_INSPECT_DISASSEMBLY_H

#include "driver/inspect/inspect.h"

/* Fills an empty buffer with the listing of a kernel. */
bool disassemble(const kernel_report *kernel, buffer *listing, reason *why);

#endif
