/* The device and the handle that the tests of the matmul API share. */
#ifndef TESTS_GEMM_FIXTURE_H
#define TESTS_GEMM_FIXTURE_H

#include "gemm_case.h"
#include "support.h"

extern cl_device_id device;
extern char device_name[256];
extern cl_context context;
extern cl_command_queue queue;
extern clcache_gemm *gemm;
extern bool simulated; /* Oclgrind takes about a second for a million multiply-adds. */
extern uint64_t seed;

/* Around the group, and before each test. */
int open_device(void **state);
int close_device(void **state);
int reset_handle(void **state);

gemm_call random_shape(size_t element_size, uint32_t limit);
gemm_call floats(size_t m, size_t n, size_t k, double alpha, double beta);

/* The error that the handle's precision may have in each term. */
double epsilon_for(const clcache_gemm *handle, const gemm_call *shape);

/* Multiplies random matrices, and checks the result. */
void check_shape(clcache_gemm *handle, gemm_call shape);

/* A new handle with the kernels of an NVIDIA GPU, which Oclgrind can play. Skips the test on other devices.
 */
clcache_gemm *handle_with_packing(void);

#endif
