/* What all gemm_*.cl files have in common. The library builds each with a configuration, which defines:
 *
 *   REAL                     the type of the sums: float or double
 *   HALF                     defined where the matrices hold halves; otherwise they hold REAL
 *   TILE_M, TILE_N, TILE_K   the size of a tile: the block of the product whose inputs are kept in fast
 *                            memory at one time
 *   WORK_M, WORK_N           the size of the block of C that one work-item sums in registers
 *
 * A kernel sees A and B alike, as lines that run along k: the rows of A and the columns of B. Strides say
 * where the elements are, so one program serves every layout and transpose. C is always row-major.
 *
 * To pack an input is to copy it into the scratch buffer, in the order in which a kernel reads it. */
#ifndef GEMM_H
#define GEMM_H

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#pragma OPENCL FP_CONTRACT ON

#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)
#define INLINE static inline __attribute__((always_inline))
#define UNROLLED_FOR _Pragma("unroll") for
#define ROLLED_FOR _Pragma("unroll 1") for
#define GROUP_OF(size) __attribute__((reqd_work_group_size(size, 1, 1)))

typedef REAL real;
typedef JOIN(REAL, 2) real2;
typedef JOIN(REAL, 4) real4;

/* An element of a matrix. Halves are only loaded and stored, which needs no cl_khr_fp16. */
#ifdef HALF
typedef half element;
#define ELEMENT_SIZE 2
#define LOAD(address) vload_half(0, address)
#define STORE(address, value) vstore_half(value, 0, address)
#else
typedef real element;
#define ELEMENT_SIZE JOIN(SIZE_OF_, REAL)
#define SIZE_OF_float 4
#define SIZE_OF_double 8
#define LOAD(address) (*(address))
#define STORE(address, value) (*(address) = (value))
#endif

/* The components of the argument `size`. */
#define M s0
#define N s1
#define K s2
#define BATCH s3

/* The components of a matrix's layout, which count elements. The lines of C are its rows. */
#define OFFSET s0
#define LINE_STRIDE s1
#define K_STRIDE s2
#define BATCH_STRIDE s3

/* The scratch buffer begins with a header of this many values. The kernels keep counters in its first 4 KiB,
 * which the library sets to zero. */
#define SCRATCH_HEADER 1024

/* Every kernel's arguments begin with these. */
#define GEMM_ARGUMENTS                                                                         \
    uint4 size, real alpha, global const element *a, ulong4 a_layout, global const element *b, \
        ulong4 b_layout, real beta, global element *c, ulong4 c_layout, global real *scratch

INLINE uint divide_up(uint value, uint divisor)
{
    return (value + divisor - 1) / divisor;
}

/* The index of a line's first element. `matrix` is the index within the batch. */
INLINE ulong line_start(ulong4 layout, uint matrix, uint line)
{
    return layout.OFFSET + matrix * layout.BATCH_STRIDE + line * layout.LINE_STRIDE;
}

/* Stores product + beta * C. With beta = 0, C must not be read, since it may hold NaN. */
INLINE void update(global element *c, real product, real beta)
{
    STORE(c, beta == 0 ? product : product + beta * LOAD(c));
}

#endif
