#include "gemm_fixture.h"

#include <float.h>
#include <math.h>
#include <string.h>

cl_device_id device;
char device_name[256];
cl_context context;
cl_command_queue queue;
clcache_gemm *gemm;
bool on_oclgrind;
bool simulated;
uint64_t seed;

int open_device(void **state)
{
    if (enter_scratch(state))
        return -1;
    device = case_device();
    assert_int_equal(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof device_name, device_name, NULL), 0);
    print_message("device: %s\n", device_name);
    on_oclgrind = strstr(device_name, "Oclgrind");
    simulated = on_oclgrind || strstr(device_name, "llvmpipe");
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
    return clcache_gemm_create(NULL, queue, &gemm);
}

int close_device(void **state)
{
    clcache_gemm_destroy(gemm);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    return leave_scratch(state);
}

int reset_handle(void **state)
{
    (void)state;
    seed = 1;
    gemm->forced = NULL;
    return clcache_gemm_set_precision(gemm, CLCACHE_FP32);
}

/* A length is often tiny, and often next to a multiple of 16. */
static size_t random_length(uint32_t limit)
{
    uint32_t kind = random_below(&seed, 6);
    uint32_t length = 1 + random_below(&seed, kind == 0 ? 4 : limit);
    return kind > 3 ? (length + 15) / 16 * 16 - 1 + random_below(&seed, 3) : length;
}

gemm_call random_shape(size_t element_size, uint32_t limit)
{
    static const double scalars[] = {0, 1, 1, -1, 0.375, -2.5};
    gemm_call shape = {.element_size = element_size};
    shape.m = random_length(limit);
    shape.n = random_length(limit);
    shape.k = random_length(random_below(&seed, 4) ? limit : 4 * limit);
    shape.batch = random_below(&seed, 4) ? 1 : 2 + random_below(&seed, 3);
    shape.alpha = scalars[1 + random_below(&seed, LENGTH(scalars) - 1)];
    shape.beta = scalars[random_below(&seed, 2) ? random_below(&seed, LENGTH(scalars)) : 0];
    return shape;
}

gemm_call floats(size_t m, size_t n, size_t k, double alpha, double beta)
{
    return (gemm_call){.m = m, .n = n, .k = k, .batch = 1, .alpha = alpha, .beta = beta, .element_size = 4};
}

double epsilon_for(const clcache_gemm *handle, const gemm_call *shape)
{
    clcache_precision precision =
        handle->forced ? gemm_roles[handle->forced->role].precision : handle->precision;
    if (precision == CLCACHE_TF32 && shape->element_size == sizeof(float))
        return 0x1p-10;
    return (shape->element_size < sizeof(double) ? FLT_EPSILON : DBL_EPSILON) * (4 + sqrt((double)shape->k));
}

void check_shape(clcache_gemm *handle, gemm_call shape)
{
    gemm_case test = case_make(shape, &seed);
    case_run(&test, handle, epsilon_for(handle, &shape));
    case_free(&test);
}

clcache_gemm *new_handle(cl_command_queue on_queue)
{
    clcache_gemm *handle;
    assert_int_equal(clcache_gemm_create(NULL, on_queue, &handle), 0);
    return handle;
}

clcache_gemm *handle_with_packing(void)
{
    clcache_gemm *other = new_handle(queue);
    if (simulated)
        profile_defaults(&other->profile, NVIDIA_AMPERE);
    if (profile_uses(&other->profile, ROLE_SPLIT))
        return other;
    clcache_gemm_destroy(other);
    skip();
    return NULL;
}
