/* The end of a GPU kernel. Include it after gemm_fma.h or gemm_tensor.h, which say who holds which sum. */
#ifndef GEMM_STORE_H
#define GEMM_STORE_H

INLINE void store_sums(real sums[WORK_M][WORK_N], uint4 size, position tile, real alpha, real beta,
                       global real *c, ulong4 c_layout)
{
    uint row = tile.row + first_row(get_local_id(0));
    uint column = tile.column + first_column(get_local_id(0));
    UNROLLED_FOR (int i = 0; i < WORK_M; i++)
        if (row + ROW_OF(i) < size.M)
            UNROLLED_FOR (int j = 0; j < WORK_N; j += 4)
                update4(c + line_start(c_layout, tile.matrix, row + ROW_OF(i)), column + COLUMN_OF(j), size.N,
                        alpha * (real4)(sums[i][j], sums[i][j + 1], sums[i][j + 2], sums[i][j + 3]), beta);
}

#endif
