/* Matrix products, C = alpha op(A) op(B) + beta C, with kernels that come from the cache.
 *
 *     clcache_gemm *gemm;
 *     int error = clcache_gemm_create(NULL, queue, &gemm);
 *     if (!error)
 *         error = clcache_sgemm(gemm, CLCACHE_ROW_MAJOR, CLCACHE_NO_TRANS, CLCACHE_NO_TRANS, m, n, k,
 *                               1.0f, a, 0, k, b, 0, n, 0.0f, c, 0, n, NULL);
 *
 * Caveats:
 * - A call enqueues its work and returns. The work starts after every command that the queue already holds,
 *   even on an out-of-order queue. On such a queue, later commands that use C must wait for the call's event.
 * - The first call that needs a kernel loads it. After `clcc build kernels/`, loading compiles nothing.
 * - A handle keeps a scratch buffer until it is destroyed: under 1 MiB a core on a CPU, up to 1 GiB on a GPU.
 * - C must not share elements with A or B.
 *
 * Threads may call the products on one handle at the same time. Any other call must have the handle to
 * itself.
 */
#ifndef CLCACHE_GEMM_H
#define CLCACHE_GEMM_H

#include "clcache.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The errors for bad arguments. A call that returns one has enqueued nothing. */
enum {
    CLCACHE_INVALID_GEMM = -20101,
    CLCACHE_INVALID_LAYOUT = -20102,
    CLCACHE_INVALID_TRANS_A = -20103,
    CLCACHE_INVALID_TRANS_B = -20104,
    CLCACHE_INVALID_LDA = -20105, /* less than the length of a stored row or column */
    CLCACHE_INVALID_LDB = -20106,
    CLCACHE_INVALID_LDC = -20107,
    CLCACHE_INVALID_A = -20108, /* not a buffer of the queue's context, or its flags forbid the access */
    CLCACHE_INVALID_B = -20109,
    CLCACHE_INVALID_C = -20110,
    CLCACHE_A_TOO_SMALL = -20111, /* the buffer ends before the matrix does */
    CLCACHE_B_TOO_SMALL = -20112,
    CLCACHE_C_TOO_SMALL = -20113,
    CLCACHE_INVALID_C_STRIDE = -20114 /* two results of a batch would overlap */
};

/* The values are those of CBLAS. */
typedef enum clcache_layout { CLCACHE_ROW_MAJOR = 101, CLCACHE_COL_MAJOR = 102 } clcache_layout;
typedef enum clcache_transpose { CLCACHE_NO_TRANS = 111, CLCACHE_TRANS = 112 } clcache_transpose;

/* How products of floats may be computed. The last two use the tensor cores of NVIDIA's GPUs from compute
 * capability 8.0 on, for the sizes at which that is faster. On other devices and at other sizes, they compute
 * in FP32. */
typedef enum clcache_precision {
    CLCACHE_FP32, /* the default */
    CLCACHE_TF32, /* inputs rounded to 11 significant bits, sums in FP32 */
    CLCACHE_SPLIT /* each input as two TF32 values; about as accurate as FP32 */
} clcache_precision;

typedef struct clcache_gemm clcache_gemm;

/* Makes a handle for a queue, which it retains. Reads the device's tuning from the cache, and loads no
 * program yet. The cache must outlive the handle. After an error *gemm is NULL. */
CLCACHE_API int clcache_gemm_create(clcache *cache, cl_command_queue queue, clcache_gemm **gemm);

/* Work that is already enqueued still completes. NULL is ignored. */
CLCACHE_API void clcache_gemm_destroy(clcache_gemm *gemm);

/* Sets the precision of later products of floats. It has no effect on products of halves or doubles. */
CLCACHE_API int clcache_gemm_set_precision(clcache_gemm *gemm, clcache_precision precision);

/* As in BLAS: op(A) is m x k, op(B) is k x n and C is m x n. Offsets and leading dimensions count elements.
 * With beta = 0, C is not read. With alpha = 0 or k = 0, A and B are not read and may be NULL. With m = 0 or
 * n = 0 there is nothing to do.
 *
 * Unless event is NULL, *event completes when C is ready, and the caller releases it; after an error it is
 * NULL. An error in an argument, or in loading a kernel, leaves C untouched. */
CLCACHE_API int clcache_sgemm(clcache_gemm *gemm, clcache_layout layout, clcache_transpose trans_a,
                              clcache_transpose trans_b, size_t m, size_t n, size_t k, float alpha, cl_mem a,
                              size_t a_offset, size_t lda, cl_mem b, size_t b_offset, size_t ldb, float beta,
                              cl_mem c, size_t c_offset, size_t ldc, cl_event *event);

/* Fails with CLCACHE_UNSUPPORTED on a device without cl_khr_fp64. */
CLCACHE_API int clcache_dgemm(clcache_gemm *gemm, clcache_layout layout, clcache_transpose trans_a,
                              clcache_transpose trans_b, size_t m, size_t n, size_t k, double alpha, cl_mem a,
                              size_t a_offset, size_t lda, cl_mem b, size_t b_offset, size_t ldb, double beta,
                              cl_mem c, size_t c_offset, size_t ldc, cl_event *event);

/* The matrices hold IEEE halves (cl_half). All arithmetic is in FP32, and each element of C is rounded to a
 * half once, to the nearest. Needs no cl_khr_fp16. Fails with CLCACHE_UNSUPPORTED for k over 2^30. */
CLCACHE_API int clcache_hgemm(clcache_gemm *gemm, clcache_layout layout, clcache_transpose trans_a,
                              clcache_transpose trans_b, size_t m, size_t n, size_t k, float alpha, cl_mem a,
                              size_t a_offset, size_t lda, cl_mem b, size_t b_offset, size_t ldb, float beta,
                              cl_mem c, size_t c_offset, size_t ldc, cl_event *event);

/* These compute `batch` products, whose matrices lie a stride of elements apart. With a stride of 0, all
 * products use the same A or B. */
CLCACHE_API int clcache_sgemm_strided_batched(clcache_gemm *gemm, clcache_layout layout,
                                              clcache_transpose trans_a, clcache_transpose trans_b, size_t m,
                                              size_t n, size_t k, float alpha, cl_mem a, size_t a_offset,
                                              size_t lda, size_t a_stride, cl_mem b, size_t b_offset,
                                              size_t ldb, size_t b_stride, float beta, cl_mem c,
                                              size_t c_offset, size_t ldc, size_t c_stride, size_t batch,
                                              cl_event *event);

CLCACHE_API int clcache_dgemm_strided_batched(clcache_gemm *gemm, clcache_layout layout,
                                              clcache_transpose trans_a, clcache_transpose trans_b, size_t m,
                                              size_t n, size_t k, double alpha, cl_mem a, size_t a_offset,
                                              size_t lda, size_t a_stride, cl_mem b, size_t b_offset,
                                              size_t ldb, size_t b_stride, double beta, cl_mem c,
                                              size_t c_offset, size_t ldc, size_t c_stride, size_t batch,
                                              cl_event *event);

CLCACHE_API int clcache_hgemm_strided_batched(clcache_gemm *gemm, clcache_layout layout,
                                              clcache_transpose trans_a, clcache_transpose trans_b, size_t m,
                                              size_t n, size_t k, float alpha, cl_mem a, size_t a_offset,
                                              size_t lda, size_t a_stride, cl_mem b, size_t b_offset,
                                              size_t ldb, size_t b_stride, float beta, cl_mem c,
                                              size_t c_offset, size_t ldc, size_t c_stride, size_t batch,
                                              cl_event *event);

/* Gives the report of each program that the handle has loaded or failed to load, by an index from 0, and NULL
 * past the last. The handle owns the report, which stays valid until the next product. */
CLCACHE_API const clcache_report *clcache_gemm_report(const clcache_gemm *gemm, size_t index);

/* Calls `visit` for every program that a handle can need on this device, given the tuning that the cache
 * holds. A program is a file of kernels/ and its build options. The strings last until `visit` returns. */
CLCACHE_API int clcache_gemm_programs(clcache *cache, cl_device_id device,
                                      void (*visit)(void *user, const char *file, const char *options),
                                      void *user);

#ifdef __cplusplus
}
#endif

#endif
