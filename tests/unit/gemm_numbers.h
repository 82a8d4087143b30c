/* The tests of test_gemm.c that are about rounding and special values. */
#ifndef TESTS_GEMM_NUMBERS_H
#define TESTS_GEMM_NUMBERS_H

void nan_and_infinity_spread_as_in_the_reference(void **state);
void tf32_rounds_to_the_nearest_and_stays_finite(void **state);
void halves_are_summed_in_fp32(void **state);
void split_precision_is_as_accurate_as_fp32(void **state);
void a_very_long_sum_is_complete(void **state);

#endif
