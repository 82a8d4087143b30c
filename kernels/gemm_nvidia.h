/* What gemm_packed.cl and gemm_staged.cl, the two kernels for NVIDIA's GPUs, have in common.
 *
 * Both fill local memory with cp.async, which copies while the work-item goes on with other work. A stage is
 * the local memory for one tile of A and one of B. While one stage is multiplied, the others are filled. */
#ifndef GEMM_NVIDIA_H
#define GEMM_NVIDIA_H

/* A work-group of pack() has PACK_THREADS work-items, and copies a piece of PACK_LINES lines. */
#define PACK_LINES 64
#define PACK_THREADS 256

/* COMMIT_COPIES() ends the work-item's copies into one stage. AWAIT_COPIES() waits until its copies into all
 * but the last `pending` stages have arrived. Without PTX every copy is done at once, and both are empty. */
#if PTX
#define COMMIT_COPIES() __asm__ volatile("cp.async.commit_group;" ::: "memory")
#define AWAIT_COPIES(pending) __asm__ volatile("cp.async.wait_group %0;" ::"n"(pending) : "memory")
#else
#define COMMIT_COPIES()
#define AWAIT_COPIES(pending)
#endif

#endif
