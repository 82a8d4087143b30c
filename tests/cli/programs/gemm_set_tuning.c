/* Stores a fixed tuning for the first device. A real search gives a different result each time. */
#include "gemm/profile.h"

int main(void)
{
    cl_platform_id platform;
    cl_device_id device;
    gemm_profile profile;
    if (clGetPlatformIDs(1, &platform, NULL) ||
        clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL) ||
        profile_load(NULL, device, &profile))
        return 1;
    profile.configs[ROLE_CPU] = (gemm_config){{48, 96, 128, 4, 8, 4}};
    return profile_store(NULL, &profile) != 0;
}
