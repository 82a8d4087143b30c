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
extern bool on_oclgrind; /* It takes about a second for a million multiply-adds. */
extern bool simulated;   /* The device is Oclgrind or llvmpipe, so the tests use small sizes. */
extern uint64_t seed;

/* The group's setup and teardown, and each test's setup. */
int open_device(void **state);
int close_device(void **state);
int reset_handle(void **state);

/* These make the sizes, scalars and type that case_make() takes. */
gemm_call random_shape(size_t element_size, uint32_t limit);
gemm_call floats(size_t m, size_t n, size_t k, double alpha, double beta);

/* The error that the handle's precision may have in each term. */
double epsilon_for(const clcache_gemm *handle, const gemm_call *shape);

/* Multiplies random matrices, and checks the result. */
void check_shape(clcache_gemm *handle, gemm_call shape);

clcache_gemm *new_handle(cl_command_queue on_queue);

/* Makes a handle with the kernels of an NVIDIA GPU, which a simulated device can also run. Skips the test on
 * any other device. */
clcache_gemm *handle_with_packing(void);

#endif
