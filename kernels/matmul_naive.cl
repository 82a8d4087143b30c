/* C = A B for row-major matrices, as the definition reads: one work-item for each element of C.
 * Launch over n x m, each rounded up to a multiple of 8. */
kernel __attribute__((reqd_work_group_size(8, 8, 1))) void
matmul_naive(uint m, uint n, uint k, global const float *a, global const float *b, global float *c)
{
    size_t column = get_global_id(0);
    size_t row = get_global_id(1);
    if (row >= m || column >= n)
        return;

    float sum = 0;
    for (size_t i = 0; i < k; i++)
        sum += a[row * k + i] * b[i * n + column];
    c[row * n + column] = sum;
}
