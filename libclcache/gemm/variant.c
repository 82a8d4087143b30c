#include "gemm/variant.h"

#include "gemm/problem.h"

#include <stdio.h>

enum { MAX_VALUES = 10, PACK_THREADS = 256 };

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

/* The values that each parameter may take. A list ends where it stops rising. */
static const struct {
    const char *file;
    bool packs, slices;
    uint32_t values[NUM_PARAMETERS][MAX_VALUES];
} families[] = {
    [FAMILY_CPU] = {"gemm_cpu.cl",
                    false,
                    false,
                    {[TILE_M] = {48, 96, 192},
                     [TILE_N] = {96, 128, 192, 256, 384, 512},
                     [TILE_K] = {128, 192, 256, 384, 512, 768, 1024},
                     [WORK_M] = {4, 6, 8, 12},
                     [WORK_N] = {4, 8, 12, 16, 24, 32, 48, 64},
                     [WIDTH] = {2, 4, 8, 16}}},
    [FAMILY_TILED] = {"gemm_tiled.cl",
                      false,
                      true,
                      {[TILE_M] = {32, 64, 128},
                       [TILE_N] = {32, 64, 128},
                       [TILE_K] = {8, 16, 32},
                       [WORK_M] = {4, 8},
                       [WORK_N] = {4, 8},
                       [REGISTERS] = {0, 128, 168}}},
    [FAMILY_PACKED] = {"gemm_packed.cl",
                       true,
                       false,
                       {[TILE_M] = {64, 128, 256},
                        [TILE_N] = {64, 128, 256},
                        [TILE_K] = {8, 16, 32},
                        [WORK_M] = {4, 8, 16},
                        [WORK_N] = {8, 16},
                        [STAGES] = {2, 3, 4, 5},
                        [AHEAD] = {0, 1},
                        [REGISTERS] = {0, 128, 168}}},
    [FAMILY_THIN] = {"gemm_thin.cl",
                     false,
                     true,
                     {[TILE_M] = {8, 16, 32, 64},
                      [TILE_N] = {4},
                      [TILE_K] = {32, 64, 128, 256, 512},
                      [WORK_M] = {4},
                      [WORK_N] = {4}}},
    [FAMILY_STAGED] = {"gemm_staged.cl",
                       true,
                       true,
                       {[TILE_M] = {32, 64, 128, 256},
                        [TILE_N] = {32, 64, 128, 256},
                        [TILE_K] = {16, 32, 64},
                        [WORK_M] = {2, 4, 8},
                        [WORK_N] = {4, 8, 16, 32, 64},
                        [STAGES] = {2, 3, 4, 5, 6, 8},
                        [REGISTERS] = {0, 128, 168}}},
};

static size_t count_values(const uint32_t *values)
{
    size_t count = 1;
    while (count < MAX_VALUES && values[count] > values[count - 1])
        count++;
    return count;
}

bool variant_at(gemm_role role, size_t index, gemm_variant *variant)
{
    for (size_t i = 0; i < NUM_PARAMETERS; i++) {
        const uint32_t *values = families[gemm_roles[role].family].values[i];
        variant->of[i] = values[index % count_values(values)];
        index /= count_values(values);
    }
    return index == 0;
}

const char *variant_file(gemm_role role)
{
    return families[gemm_roles[role].family].file;
}

const char *variant_kernel(gemm_role role, gemm_kernel kernel)
{
    gemm_family family = gemm_roles[role].family;
    const char *const names[NUM_KERNELS] = {"multiply", families[family].packs ? "pack" : NULL,
                                            families[family].slices ? "add_slices" : NULL};
    return names[kernel];
}

bool role_on_tensor_cores(const role_info *info)
{
    return info->precision != CLCACHE_FP32 ||
           (info->family == FAMILY_STAGED && info->element_size != sizeof(float));
}

gemm_options variant_options(gemm_role role, const gemm_variant *variant, const gemm_limits *limits)
{
    const role_info *info = &gemm_roles[role];
    const uint32_t *of = variant->of;
    char own[96] = "";
    char cap[48] = "";
    if (info->family == FAMILY_CPU)
        snprintf(own, sizeof own, " -DWIDTH=%u", of[WIDTH]);
    if (info->family == FAMILY_PACKED)
        snprintf(own, sizeof own, " -DSTAGES=%u -DAHEAD=%u -DTENSOR=%d -DPARTS=%d -DPTX=%d", of[STAGES],
                 of[AHEAD], role_on_tensor_cores(info), info->precision == CLCACHE_SPLIT ? 2 : 1,
                 limits->nvidia);
    if (info->family == FAMILY_STAGED)
        snprintf(own, sizeof own, " -DSTAGES=%u -DTENSOR=%d -DPTX=%d", of[STAGES], role_on_tensor_cores(info),
                 !limits->nvidia  ? 0
                 : limits->hopper ? 90
                                  : 80);
    if (of[REGISTERS] && limits->nvidia)
        snprintf(cap, sizeof cap, " -cl-nv-maxrregcount=%u", of[REGISTERS]);

    const char *type = info->element_size == 8   ? "double"
                       : info->element_size == 4 ? "float"
                                                 : "float -DHALF";
    gemm_options options;
    snprintf(options.text, sizeof options.text,
             "-DREAL=%s -DTILE_M=%u -DTILE_N=%u -DTILE_K=%u -DWORK_M=%u -DWORK_N=%u%s%s", type, of[TILE_M],
             of[TILE_N], of[TILE_K], of[WORK_M], of[WORK_N], own, cap);
    return options;
}

size_t variant_threads(gemm_role role, const gemm_variant *variant)
{
    const uint32_t *of = variant->of;
    gemm_family family = gemm_roles[role].family;
    size_t across = family == FAMILY_THIN ? of[TILE_K] / 4 : of[TILE_N] / of[WORK_N];
    return family == FAMILY_CPU ? 1 : of[TILE_M] / of[WORK_M] * across;
}

uint64_t variant_local_memory(gemm_role role, const gemm_variant *variant)
{
    const role_info *info = &gemm_roles[role];
    const uint32_t *of = variant->of;
    uint64_t size = sum_size(info->element_size);
    uint64_t lines = of[TILE_M] + of[TILE_N];
    switch (info->family) {
    case FAMILY_TILED:
        return 2 * (lines + 8) * of[TILE_K] * size;
    case FAMILY_PACKED:
        return of[STAGES] * lines * of[TILE_K] * size * (info->precision == CLCACHE_SPLIT ? 2 : 1);
    case FAMILY_THIN:
        return variant_threads(role, variant) * 4 * size;
    case FAMILY_STAGED: {
        /* The stages later hold the sums. Aligning them costs 1 KiB on NVIDIA's driver. */
        uint64_t stages = of[STAGES] * lines * 128;
        uint64_t sums = (of[TILE_M] * (of[TILE_N] + 8ULL) + of[TILE_N] * 4ULL) * size;
        return (stages > sums ? stages : sums) + 1024;
    }
    default:
        return 0;
    }
}

static bool values_listed(gemm_family family, const gemm_variant *variant)
{
    size_t found = 0;
    for (size_t i = 0; i < NUM_PARAMETERS; i++)
        for (size_t j = 0; j < count_values(families[family].values[i]); j++)
            found += families[family].values[i][j] == variant->of[i];
    return found == NUM_PARAMETERS;
}

static bool valid_on_cpu(const role_info *info, const uint32_t *of)
{
    size_t size = sum_size(info->element_size);
    uint32_t vectors = of[WORK_N] / of[WIDTH];
    size_t vector_size = of[WIDTH] * size;
    /* Sums of halves need room for at least a tile of their own. */
    size_t sums = info->element_size == sizeof(cl_half) ? (size_t)of[TILE_M] * of[TILE_N] : 0;
    return vector_size >= 16 && vector_size <= 64 && of[WORK_N] % of[WIDTH] == 0 && vectors >= 2 &&
           vectors <= 4 && vectors * of[WORK_M] <= 24 && of[TILE_N] % of[WORK_N] == 0 &&
           ((size_t)(of[TILE_M] + of[TILE_N]) * of[TILE_K] + sums) * size <= MAX_CORE_SCRATCH;
}

/* Whether whole warps cover the tile, and their sums fit in registers. */
static bool warps_fit(const role_info *info, const uint32_t *of, size_t threads)
{
    /* 32 work-items are 4 x 8 for multiply-adds, and 8 x 4 for the tensor cores. */
    uint32_t lanes_down = role_on_tensor_cores(info) ? 8 : 4;
    size_t sums = sum_size(info->element_size) / 4 * of[WORK_M] * of[WORK_N];
    return of[TILE_M] % (lanes_down * of[WORK_M]) == 0 && of[TILE_N] % (32 / lanes_down * of[WORK_N]) == 0 &&
           sums <= (threads > 256 || of[REGISTERS] ? 64 : 128);
}

static bool valid_staged(const role_info *info, const uint32_t *of, size_t threads, const gemm_limits *limits)
{
    size_t rows_copied = threads / 8;
    size_t least_side = rows_copied > of[TILE_K] ? rows_copied : of[TILE_K];
    if (of[TILE_K] * info->element_size != 128 || threads < 64 || of[TILE_M] < least_side ||
        of[TILE_N] < least_side)
        return false;
    /* wgmma takes four warps that have the same 64 columns or more, and a stage more than mma.sync. */
    bool wgmma = limits->hopper && role_on_tensor_cores(info) && info->element_size < sizeof(double);
    return !wgmma || (of[TILE_M] / of[WORK_M] % 32 == 0 && of[WORK_N] >= 16 && of[STAGES] >= 3);
}

static bool valid_on_gpu(const role_info *info, const uint32_t *of, size_t threads, const gemm_limits *limits)
{
    if (threads > limits->max_threads || threads > 512 ||
        (families[info->family].packs && limits->max_threads < PACK_THREADS))
        return false;
    if (info->family == FAMILY_THIN)
        return threads >= 64 && threads >= of[TILE_M];
    if (!warps_fit(info, of, threads))
        return false;
    if (info->family == FAMILY_STAGED)
        return valid_staged(info, of, threads, limits);
    if (info->family == FAMILY_TILED) {
        size_t spacing = threads / of[TILE_K];
        return of[TILE_M] % spacing == 0 && of[TILE_N] % spacing == 0;
    }
    uint64_t depth = info->precision == CLCACHE_SPLIT ? 2 * of[TILE_K] : of[TILE_K];
    return of[TILE_M] * depth % (4 * threads) == 0 && of[TILE_N] * depth % (4 * threads) == 0;
}

bool variant_valid(gemm_role role, const gemm_variant *variant, const gemm_limits *limits)
{
    const role_info *info = &gemm_roles[role];
    if (!values_listed(info->family, variant))
        return false;
    if (info->family == FAMILY_CPU)
        return valid_on_cpu(info, variant->of);
    return valid_on_gpu(info, variant->of, variant_threads(role, variant), limits) &&
           variant_local_memory(role, variant) <= limits->local_memory;
}
