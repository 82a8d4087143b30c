/* The tests that test_gemm.c runs from other files. */
#ifndef TESTS_GEMM_TESTS_H
#define TESTS_GEMM_TESTS_H

/* gemm_kernels.c */
void every_kernel_of_the_device_is_right(void **state);
void the_kernels_of_other_devices_are_right(void **state);
void the_staged_kernel_is_right_in_every_type(void **state);

/* gemm_numbers.c */
void nan_and_infinity_spread_as_in_the_reference(void **state);
void tf32_rounds_to_the_nearest_and_stays_finite(void **state);
void halves_are_summed_in_fp32(void **state);
void split_precision_is_as_accurate_as_fp32(void **state);
void a_very_long_sum_is_complete(void **state);

/* gemm_huge.c */
void matrices_may_have_over_2_to_the_31_elements(void **state);

#endif
