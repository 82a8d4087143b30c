/* The public products. Each only gathers its arguments. */
#include "gemm/handle.h"

int clcache_sgemm_strided_batched(clcache_gemm *gemm, clcache_layout layout, clcache_transpose trans_a,
                                  clcache_transpose trans_b, size_t m, size_t n, size_t k, float alpha,
                                  cl_mem a, size_t a_offset, size_t lda, size_t a_stride, cl_mem b,
                                  size_t b_offset, size_t ldb, size_t b_stride, float beta, cl_mem c,
                                  size_t c_offset, size_t ldc, size_t c_stride, size_t batch, cl_event *event)
{
    gemm_matrix of[] = {
        {a, a_offset, lda, a_stride}, {b, b_offset, ldb, b_stride}, {c, c_offset, ldc, c_stride}};
    gemm_call call = {layout, trans_a, trans_b, m,     n,     k,           batch,
                      alpha,  beta,    of[0],   of[1], of[2], sizeof alpha};
    return gemm_multiply(gemm, &call, event);
}

int clcache_dgemm_strided_batched(clcache_gemm *gemm, clcache_layout layout, clcache_transpose trans_a,
                                  clcache_transpose trans_b, size_t m, size_t n, size_t k, double alpha,
                                  cl_mem a, size_t a_offset, size_t lda, size_t a_stride, cl_mem b,
                                  size_t b_offset, size_t ldb, size_t b_stride, double beta, cl_mem c,
                                  size_t c_offset, size_t ldc, size_t c_stride, size_t batch, cl_event *event)
{
    gemm_matrix of[] = {
        {a, a_offset, lda, a_stride}, {b, b_offset, ldb, b_stride}, {c, c_offset, ldc, c_stride}};
    gemm_call call = {layout, trans_a, trans_b, m,     n,     k,           batch,
                      alpha,  beta,    of[0],   of[1], of[2], sizeof alpha};
    return gemm_multiply(gemm, &call, event);
}

int clcache_sgemm(clcache_gemm *gemm, clcache_layout layout, clcache_transpose trans_a,
                  clcache_transpose trans_b, size_t m, size_t n, size_t k, float alpha, cl_mem a,
                  size_t a_offset, size_t lda, cl_mem b, size_t b_offset, size_t ldb, float beta, cl_mem c,
                  size_t c_offset, size_t ldc, cl_event *event)
{
    return clcache_sgemm_strided_batched(gemm, layout, trans_a, trans_b, m, n, k, alpha, a, a_offset, lda, 0,
                                         b, b_offset, ldb, 0, beta, c, c_offset, ldc, 0, 1, event);
}

int clcache_dgemm(clcache_gemm *gemm, clcache_layout layout, clcache_transpose trans_a,
                  clcache_transpose trans_b, size_t m, size_t n, size_t k, double alpha, cl_mem a,
                  size_t a_offset, size_t lda, cl_mem b, size_t b_offset, size_t ldb, double beta, cl_mem c,
                  size_t c_offset, size_t ldc, cl_event *event)
{
    return clcache_dgemm_strided_batched(gemm, layout, trans_a, trans_b, m, n, k, alpha, a, a_offset, lda, 0,
                                         b, b_offset, ldb, 0, beta, c, c_offset, ldc, 0, 1, event);
}
