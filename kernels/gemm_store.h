/* Stores a work-item's sums straight from its registers. Include this after gemm_fma.h or gemm_tf32.h, which
 * define the elements of C that those sums belong to. */
#ifndef GEMM_STORE_H
#define GEMM_STORE_H

INLINE void store_sums(real sums[WORK_M][WORK_N], position tile, output to)
{
    uint row = tile.row + first_row(get_local_id(0));
    uint column = tile.column + first_column(get_local_id(0));
    UNROLLED_FOR (int i = 0; i < WORK_M; i++)
        UNROLLED_FOR (int j = 0; j < WORK_N; j += 4)
            put4(&to, row + ROW_OF(i), column + COLUMN_OF(j),
                 (real4)(sums[i][j], sums[i][j + 1], sums[i][j + 2], sums[i][j + 3]));
}

#endif
