/* C = A B for row-major matrices. A work-group shares 8 x 8 tiles of A and B in local memory.
 * Launch over n x m, each rounded up to a multiple of 8. */
#define TILE 8

kernel __attribute__((reqd_work_group_size(TILE, TILE, 1))) void
matmul_local(uint m, uint n, uint k, global const float *a, global const float *b, global float *c)
{
    local float a_tile[TILE][TILE];
    local float b_tile[TILE][TILE];
    size_t x = get_local_id(0);
    size_t y = get_local_id(1);
    size_t column = get_global_id(0);
    size_t row = get_global_id(1);

    /* Work-items outside C do not return early, because all must reach the barriers. */
    float sum = 0;
    for (size_t start = 0; start < k; start += TILE) {
        a_tile[y][x] = row < m && start + x < k ? a[row * k + start + x] : 0;
        b_tile[y][x] = column < n && start + y < k ? b[(start + y) * n + column] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int i = 0; i < TILE; i++)
            sum += a_tile[y][i] * b_tile[i][x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (row < m && column < n)
        c[row * n + column] = sum;
}
