/* Reading PTX, and the instructions that only the target sm_90a has, for OpenCL C.
 *
 * NVIDIA's OpenCL compiler writes PTX for sm_90, where the assembler refuses them. A kernel can hold them in
 * comments of its inline PTX that start with "// clcache sm_90a: ". It must compute the same with and without
 * those lines, as kernels/gemm_wgmma.h does. */
#ifndef DRIVER_NVIDIA_PTX_H
#define DRIVER_NVIDIA_PTX_H

#include "base/buffer.h"

/* If PTX for sm_90 has such comments, fills an empty buffer with PTX for sm_90a in which they are code.
 * False, and the buffer stays empty, for any other text and when memory runs out. */
bool ptx_for_sm_90a(span ptx, buffer *out);

/* Takes the next kernel's name off the front of PTX. */
bool ptx_next_kernel(span *rest, span *name);

#endif
