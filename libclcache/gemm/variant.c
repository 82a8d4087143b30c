#include "gemm/variant.h"

#include <stdio.h>

enum { MAX_VALUES = 10, PACK_THREADS = 256 };

const role_info gemm_roles[NUM_ROLES] = {
    [ROLE_CPU] = {"float", FAMILY_CPU, 4, .typical_size = 1536},
    [ROLE_CPU_DOUBLE] = {"double", FAMILY_CPU, 8, .typical_size = 1024},
    [ROLE_SMALL] = {"small float", FAMILY_TILED, 4, 0, 384, 111, 1.3},
    [ROLE_MEDIUM] = {"medium float", FAMILY_TILED, 4, 0, 1536, 156, 0.44},
    [ROLE_LARGE] = {"large float", FAMILY_TILED, 4, 0, 2048, 160, 0.07},
    [ROLE_SMALL_DOUBLE] = {"small double", FAMILY_TILED, 8, 0, 384, 51, 1.3},
    [ROLE_LARGE_DOUBLE] = {"large double", FAMILY_TILED, 8, 0, 2048, 83, 0.44},
    [ROLE_PACKED] = {"packed float", FAMILY_PACKED, 4, 0, 4096, 209, 0.04},
    [ROLE_TF32] = {"TF32", FAMILY_PACKED, 4, 1, 4096, 1000, 0.6},
    [ROLE_SPLIT] = {"split precision", FAMILY_PACKED, 4, 2, 4096, 300, 0.3},
};

/* The values that each parameter may take. A list ends where it stops rising. */
static const struct {
    const char *file;
    uint32_t values[NUM_PARAMETERS][MAX_VALUES];
} families[] = {
    [FAMILY_CPU] = {"gemm_cpu.cl",
                    {[TILE_M] = {48, 96, 192},
                     [TILE_N] = {96, 128, 192, 256, 384, 512},
                     [TILE_K] = {128, 192, 256, 384, 512, 768, 1024},
                     [WORK_M] = {4, 6, 8, 12},
                     [WORK_N] = {4, 8, 12, 16, 24, 32, 48, 64},
                     [WIDTH] = {2, 4, 8, 16}}},
    [FAMILY_TILED] = {"gemm_tiled.cl",
                      {[TILE_M] = {32, 64, 128},
                       [TILE_N] = {32, 64, 128},
                       [TILE_K] = {8, 16, 32},
                       [WORK_M] = {4, 8},
                       [WORK_N] = {4, 8},
                       [REGISTERS] = {0, 128, 168}}},
    [FAMILY_PACKED] = {"gemm_packed.cl",
                       {[TILE_M] = {64, 128, 256},
                        [TILE_N] = {64, 128, 256},
                        [TILE_K] = {8, 16, 32},
                        [WORK_M] = {4, 8, 16},
                        [WORK_N] = {8, 16},
                        [STAGES] = {2, 3, 4, 5},
                        [AHEAD] = {0, 1},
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
                 of[AHEAD], info->tensor_parts > 0, info->tensor_parts == 2 ? 2 : 1, limits->nvidia);
    if (of[REGISTERS] && limits->nvidia)
        snprintf(cap, sizeof cap, " -cl-nv-maxrregcount=%u", of[REGISTERS]);

    gemm_options options;
    snprintf(options.text, sizeof options.text,
             "-DREAL=%s -DTILE_M=%u -DTILE_N=%u -DTILE_K=%u -DWORK_M=%u -DWORK_N=%u%s%s",
             info->element_size == 8 ? "double" : "float", of[TILE_M], of[TILE_N], of[TILE_K], of[WORK_M],
             of[WORK_N], own, cap);
    return options;
}

size_t variant_threads(gemm_role role, const gemm_variant *variant)
{
    const uint32_t *of = variant->of;
    return gemm_roles[role].family == FAMILY_CPU ? 1 : of[TILE_M] / of[WORK_M] * (of[TILE_N] / of[WORK_N]);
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
    uint32_t vectors = of[WORK_N] / of[WIDTH];
    uint32_t vector_size = of[WIDTH] * info->element_size;
    return vector_size >= 16 && vector_size <= 64 && of[WORK_N] % of[WIDTH] == 0 && vectors >= 2 &&
           vectors <= 4 && vectors * of[WORK_M] <= 24 && of[TILE_N] % of[WORK_N] == 0 &&
           (of[TILE_M] + of[TILE_N]) * of[TILE_K] * info->element_size < 1 << 20;
}

static bool valid_on_gpu(const role_info *info, const uint32_t *of, size_t threads, const gemm_limits *limits)
{
    /* 32 work-items are 4 x 8 for multiply-adds, and 8 x 4 for the tensor cores. */
    uint32_t lanes_down = info->tensor_parts ? 8 : 4;
    uint32_t sums = of[WORK_M] * of[WORK_N] * info->element_size / 4;
    if (of[TILE_M] % (lanes_down * of[WORK_M]) || of[TILE_N] % (32 / lanes_down * of[WORK_N]) ||
        threads > limits->max_threads || threads > 512 || sums > (threads > 256 ? 64 : 128) ||
        (of[REGISTERS] && sums > 64))
        return false;

    uint64_t lines = of[TILE_M] + of[TILE_N];
    if (info->family == FAMILY_TILED) {
        size_t spacing = threads / of[TILE_K];
        return of[TILE_M] % spacing == 0 && of[TILE_N] % spacing == 0 &&
               2 * (lines + 8) * of[TILE_K] * info->element_size <= limits->local_memory;
    }
    uint64_t depth = info->tensor_parts == 2 ? 2 * of[TILE_K] : of[TILE_K];
    return limits->max_threads >= PACK_THREADS && of[TILE_M] * depth % (4 * threads) == 0 &&
           of[TILE_N] * depth % (4 * threads) == 0 && of[STAGES] * lines * depth * 4 <= limits->local_memory;
}

bool variant_valid(gemm_role role, const gemm_variant *variant, const gemm_limits *limits)
{
    const role_info *info = &gemm_roles[role];
    if (!values_listed(info->family, variant))
        return false;
    if (info->family == FAMILY_CPU)
        return valid_on_cpu(info, variant->of);
    return valid_on_gpu(info, variant->of, variant_threads(role, variant), limits);
}
