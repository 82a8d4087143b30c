#include "gemm/role.h"

const role_info gemm_roles[NUM_ROLES] = {
    [ROLE_CPU] = {"float", FAMILY_CPU, 4, .typical_size = 1536},
    [ROLE_CPU_DOUBLE] = {"double", FAMILY_CPU, 8, .typical_size = 1024},
    [ROLE_CPU_HALF] = {"half", FAMILY_CPU, 2, .typical_size = 1536},
    [ROLE_SMALL] = {"small float", FAMILY_TILED, 4, CLCACHE_FP32, 384, 26, 97.4, 1.5, 1780, 0.007},
    [ROLE_MEDIUM] = {"medium float", FAMILY_TILED, 4, CLCACHE_FP32, 1536, 4, 139, 0.32, 2150, 0.011},
    [ROLE_LARGE] = {"large float", FAMILY_TILED, 4, CLCACHE_FP32, 2048, 2, 152, 0.16, 550, 0.097},
    [ROLE_SMALL_DOUBLE] = {"small double", FAMILY_TILED, 8, CLCACHE_FP32, 384, 12, 51.5, 0.89, 3510, 0.001},
    [ROLE_LARGE_DOUBLE] = {"large double", FAMILY_TILED, 8, CLCACHE_FP32, 2048, 12, 75.5, 0.21, 4780, 0.002},
    [ROLE_SMALL_HALF] = {"small half", FAMILY_TILED, 2, CLCACHE_FP32, 384, 16, 117, 3.5, 2470, 0.001},
    [ROLE_LARGE_HALF] = {"large half", FAMILY_TILED, 2, CLCACHE_FP32, 2048, 12, 150, 0.87, 3210, 0},
    [ROLE_PACKED] = {"packed float", FAMILY_PACKED, 4, CLCACHE_FP32, 4096, 2, 191, 0.24, 150, 0.087},
    [ROLE_TF32] = {"TF32", FAMILY_PACKED, 4, CLCACHE_TF32, 4096, 5, 814, 0.27, 1740, 0.075},
    [ROLE_SPLIT] = {"split precision", FAMILY_PACKED, 4, CLCACHE_SPLIT, 4096, 2, 275, 0.29, 1150, 0},
    [ROLE_THIN] = {"thin float", FAMILY_THIN, 4, CLCACHE_FP32, 4096, 3, 44, 1.6, 1380, 0.002},
    [ROLE_THIN_DOUBLE] = {"thin double", FAMILY_THIN, 8, CLCACHE_FP32, 4096, 2, 24, 0, 2260, 0.007},
    [ROLE_THIN_HALF] = {"thin half", FAMILY_THIN, 2, CLCACHE_FP32, 4096, 3, 38.5, 1.6, 560, 0.005},
    [ROLE_STAGED_SMALL] = {"small staged float", FAMILY_STAGED, 4, CLCACHE_FP32, 384, 6, 140, 0.78, 1580,
                           0.046},
    [ROLE_STAGED_LARGE] = {"large staged float", FAMILY_STAGED, 4, CLCACHE_FP32, 2048, 3, 154, 0.19, 2630,
                           0.001},
    [ROLE_STAGED_SMALL_TF32] = {"small staged TF32", FAMILY_STAGED, 4, CLCACHE_TF32, 768, 2, 504, 0.11, 1550,
                                0},
    [ROLE_STAGED_MEDIUM_TF32] = {"medium staged TF32", FAMILY_STAGED, 4, CLCACHE_TF32, 1408, 2, 670, 0.18,
                                 400, 0.001},
    [ROLE_STAGED_LARGE_TF32] = {"large staged TF32", FAMILY_STAGED, 4, CLCACHE_TF32, 4096, 1, 1960, 0.15, 830,
                                0.067},
    [ROLE_STAGED_SMALL_HALF] = {"small staged half", FAMILY_STAGED, 2, CLCACHE_FP32, 768, 2, 1030, 0.12, 2330,
                                0.003},
    [ROLE_STAGED_MEDIUM_HALF] = {"medium staged half", FAMILY_STAGED, 2, CLCACHE_FP32, 1408, 2, 1530, 0.02,
                                 2870, 0.003},
    [ROLE_STAGED_LARGE_HALF] = {"large staged half", FAMILY_STAGED, 2, CLCACHE_FP32, 4096, 1, 3950, 0.31,
                                2000, 0.091},
    [ROLE_STAGED_SMALL_DOUBLE] = {"small staged double", FAMILY_STAGED, 8, CLCACHE_FP32, 512, 4, 172, 0.28,
                                  1360, 0.24},
    [ROLE_STAGED_LARGE_DOUBLE] = {"large staged double", FAMILY_STAGED, 8, CLCACHE_FP32, 2048, 2, 207, 0.16,
                                  3240, 0.14},
};

static const struct {
    const char *file;
    const char *kernels[NUM_KERNELS];
} families[] = {
    [FAMILY_CPU] = {"gemm_cpu.cl", {"multiply", NULL, NULL}},
    [FAMILY_TILED] = {"gemm_tiled.cl", {"multiply", NULL, "add_slices"}},
    [FAMILY_PACKED] = {"gemm_packed.cl", {"multiply", "pack", NULL}},
    [FAMILY_THIN] = {"gemm_thin.cl", {"multiply", NULL, "add_slices"}},
    [FAMILY_STAGED] = {"gemm_staged.cl", {"multiply", "pack", "add_slices"}},
};

const char *role_file(gemm_role role)
{
    return families[gemm_roles[role].family].file;
}

const char *role_kernel(gemm_role role, gemm_kernel kernel)
{
    return families[gemm_roles[role].family].kernels[kernel];
}

bool role_on_tensor_cores(gemm_role role)
{
    const role_info *info = &gemm_roles[role];
    return info->precision != CLCACHE_FP32 ||
           (info->family == FAMILY_STAGED && info->element_size != sizeof(float));
}

uint32_t role_parts(gemm_role role)
{
    return gemm_roles[role].precision == CLCACHE_SPLIT ? 2 : 1;
}
