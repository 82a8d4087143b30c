/* Reads PTX, and lets OpenCL C use the instructions that only sm_90a has.
 *
 * NVIDIA's OpenCL compiler writes PTX for sm_90, for which the assembler refuses those instructions. So a
 * kernel puts them in its inline PTX as comments that start with "// clcache sm_90a: ". The kernel must
 * compute the same result with and without those lines. */
#ifndef DRIVER_NVIDIA_PTX_H
#define DRIVER_NVIDIA_PTX_H

#include "base/buffer.h"

/* If PTX for sm_90 has such comments, fills an empty buffer with PTX for sm_90a in which they are code. For
 * any other text, or if memory runs out, returns false and leaves the buffer empty. */
bool ptx_for_sm_90a(span ptx, buffer *out);

/* Takes the next kernel's name off the front of PTX. */
bool ptx_next_kernel(span *rest, span *name);

#endif
