/* The public products. Each one gathers its arguments into a gemm_call. */
#include "gemm/handle.h"

/* Defines the function `name`, and its form for a strided batch. */
#define PRODUCTS(name, scalar, element)                                                                     \
    int name##_strided_batched(clcache_gemm *gemm, clcache_layout layout, clcache_transpose trans_a,        \
                               clcache_transpose trans_b, size_t m, size_t n, size_t k, scalar alpha,       \
                               cl_mem a, size_t a_offset, size_t lda, size_t a_stride, cl_mem b,            \
                               size_t b_offset, size_t ldb, size_t b_stride, scalar beta, cl_mem c,         \
                               size_t c_offset, size_t ldc, size_t c_stride, size_t batch, cl_event *event) \
    {                                                                                                       \
        gemm_matrix of[] = {                                                                                \
            {a, a_offset, lda, a_stride}, {b, b_offset, ldb, b_stride}, {c, c_offset, ldc, c_stride}};      \
        gemm_call call = {layout, trans_a, trans_b,        m, n, k, batch, alpha, beta, of[0],              \
                          of[1],  of[2],   sizeof(element)};                                                \
        return gemm_multiply(gemm, &call, event);                                                           \
    }                                                                                                       \
                                                                                                            \
    int name(clcache_gemm *gemm, clcache_layout layout, clcache_transpose trans_a,                          \
             clcache_transpose trans_b, size_t m, size_t n, size_t k, scalar alpha, cl_mem a,               \
             size_t a_offset, size_t lda, cl_mem b, size_t b_offset, size_t ldb, scalar beta, cl_mem c,     \
             size_t c_offset, size_t ldc, cl_event *event)                                                  \
    {                                                                                                       \
        return name##_strided_batched(gemm, layout, trans_a, trans_b, m, n, k, alpha, a, a_offset, lda, 0,  \
                                      b, b_offset, ldb, 0, beta, c, c_offset, ldc, 0, 1, event);            \
    }

PRODUCTS(clcache_hgemm, float, cl_half)
PRODUCTS(clcache_sgemm, float, cl_float)
PRODUCTS(clcache_dgemm, double, cl_double)
