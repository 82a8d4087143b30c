#include "gemm/config.h"

#include "gemm/problem.h"

#include <stdio.h>

enum { MAX_VALUES = 10 };

/* The values that each parameter may take in each family. A list is ascending, so it ends where the zeros
 * that pad it begin, and a parameter without a list can only be 0. */
static const uint32_t allowed_values[][NUM_PARAMETERS][MAX_VALUES] = {
    [FAMILY_CPU] = {[TILE_M] = {48, 96, 192},
                    [TILE_N] = {96, 128, 192, 256, 384, 512},
                    [TILE_K] = {128, 192, 256, 384, 512, 768, 1024},
                    [WORK_M] = {4, 6, 8, 12},
                    [WORK_N] = {4, 8, 12, 16, 24, 32, 48, 64},
                    [WIDTH] = {2, 4, 8, 16}},
    [FAMILY_TILED] = {[TILE_M] = {32, 64, 128},
                      [TILE_N] = {32, 64, 128},
                      [TILE_K] = {8, 16, 32},
                      [WORK_M] = {4, 8},
                      [WORK_N] = {4, 8},
                      [REGISTERS] = {0, 128, 168}},
    [FAMILY_PACKED] = {[TILE_M] = {64, 128, 256},
                       [TILE_N] = {64, 128, 256},
                       [TILE_K] = {8, 16, 32},
                       [WORK_M] = {4, 8, 16},
                       [WORK_N] = {8, 16},
                       [STAGES] = {2, 3, 4, 5},
                       [AHEAD] = {0, 1},
                       [REGISTERS] = {0, 128, 168}},
    [FAMILY_THIN] = {[TILE_M] = {8, 16, 32, 64},
                     [TILE_N] = {4},
                     [TILE_K] = {32, 64, 128, 256, 512},
                     [WORK_M] = {4},
                     [WORK_N] = {4}},
    [FAMILY_STAGED] = {[TILE_M] = {32, 64, 128, 256},
                       [TILE_N] = {32, 64, 128, 256},
                       [TILE_K] = {16, 32, 64},
                       [WORK_M] = {2, 4, 8},
                       [WORK_N] = {4, 8, 16, 32, 64},
                       [STAGES] = {2, 3, 4, 5, 6, 8},
                       [REGISTERS] = {0, 128, 168}},
};

static size_t count_values(const uint32_t *values)
{
    size_t count = 1;
    while (count < MAX_VALUES && values[count] > values[count - 1])
        count++;
    return count;
}

bool config_at(gemm_role role, size_t index, gemm_config *config)
{
    for (size_t i = 0; i < NUM_PARAMETERS; i++) {
        const uint32_t *values = allowed_values[gemm_roles[role].family][i];
        config->of[i] = values[index % count_values(values)];
        index /= count_values(values);
    }
    return index == 0;
}

gemm_options config_options(gemm_role role, const gemm_config *config, const gemm_limits *limits)
{
    const role_info *info = &gemm_roles[role];
    const uint32_t *of = config->of;
    char of_family[96] = "";
    char register_limit[48] = "";
    if (info->family == FAMILY_CPU)
        snprintf(of_family, sizeof of_family, " -DWIDTH=%u", of[WIDTH]);
    if (info->family == FAMILY_PACKED)
        snprintf(of_family, sizeof of_family, " -DSTAGES=%u -DAHEAD=%u -DTENSOR=%d -DPARTS=%u -DPTX=%d",
                 of[STAGES], of[AHEAD], role_on_tensor_cores(role), role_parts(role), limits->nvidia);
    if (info->family == FAMILY_STAGED)
        snprintf(of_family, sizeof of_family, " -DSTAGES=%u -DTENSOR=%d -DPTX=%d", of[STAGES],
                 role_on_tensor_cores(role),
                 !limits->nvidia  ? 0
                 : limits->hopper ? 90
                                  : 80);
    if (of[REGISTERS] && limits->nvidia)
        snprintf(register_limit, sizeof register_limit, " -cl-nv-maxrregcount=%u", of[REGISTERS]);

    const char *type = info->element_size == 8   ? "double"
                       : info->element_size == 4 ? "float"
                                                 : "float -DHALF";
    gemm_options options;
    snprintf(options.text, sizeof options.text,
             "-DREAL=%s -DTILE_M=%u -DTILE_N=%u -DTILE_K=%u -DWORK_M=%u -DWORK_N=%u%s%s", type, of[TILE_M],
             of[TILE_N], of[TILE_K], of[WORK_M], of[WORK_N], of_family, register_limit);
    return options;
}

size_t config_threads(gemm_role role, const gemm_config *config)
{
    const uint32_t *of = config->of;
    gemm_family family = gemm_roles[role].family;
    size_t across = family == FAMILY_THIN ? of[TILE_K] / 4 : of[TILE_N] / of[WORK_N];
    return family == FAMILY_CPU ? 1 : of[TILE_M] / of[WORK_M] * across;
}

size_t config_tile_elements(const gemm_config *config)
{
    return (size_t)(config->of[TILE_M] + config->of[TILE_N]) * config->of[TILE_K];
}

/* The bytes of local memory that a work-group of multiply() holds. */
static uint64_t local_memory_needed(gemm_role role, const gemm_config *config)
{
    const role_info *info = &gemm_roles[role];
    const uint32_t *of = config->of;
    uint64_t size = sum_size(info->element_size);
    uint64_t lines = of[TILE_M] + of[TILE_N];
    switch (info->family) {
    case FAMILY_TILED:
        return 2 * (lines + 8) * of[TILE_K] * size;
    case FAMILY_PACKED:
        return of[STAGES] * lines * of[TILE_K] * size * role_parts(role);
    case FAMILY_THIN:
        return config_threads(role, config) * 4 * size;
    case FAMILY_STAGED: {
        /* The same memory holds first the stages and then the sums. Its alignment costs 1 KiB more on
         * NVIDIA's driver. */
        uint64_t stages = of[STAGES] * lines * 128;
        uint64_t sums = (of[TILE_M] * (of[TILE_N] + 8ULL) + of[TILE_N] * 4ULL) * size;
        return (stages > sums ? stages : sums) + 1024;
    }
    default:
        return 0;
    }
}

static bool values_allowed(gemm_family family, const gemm_config *config)
{
    size_t found = 0;
    for (size_t i = 0; i < NUM_PARAMETERS; i++)
        for (size_t j = 0; j < count_values(allowed_values[family][i]); j++)
            found += allowed_values[family][i][j] == config->of[i];
    return found == NUM_PARAMETERS;
}

/* The sums must be whole vectors and fit in registers, and the tiles must fit in a core's scratch space. */
static bool valid_on_cpu(const role_info *info, const gemm_config *config)
{
    const uint32_t *of = config->of;
    size_t size = sum_size(info->element_size);
    uint32_t vectors = of[WORK_N] / of[WIDTH];
    size_t vector_size = of[WIDTH] * size;
    /* A product of halves also keeps its FP32 sums there, and needs room for at least one tile of them. */
    size_t sums = info->element_size == sizeof(cl_half) ? (size_t)of[TILE_M] * of[TILE_N] : 0;
    return vector_size >= 16 && vector_size <= 64 && of[WORK_N] % of[WIDTH] == 0 && vectors >= 2 &&
           vectors <= 4 && vectors * of[WORK_M] <= 24 && of[TILE_N] % of[WORK_N] == 0 &&
           (config_tile_elements(config) + sums) * size <= MAX_CORE_SCRATCH;
}

/* Whether whole warps cover the tile, and their sums fit in registers. */
static bool warps_fit(gemm_role role, const uint32_t *of, size_t threads)
{
    /* A warp's 32 work-items form a grid of 4 x 8 for multiply-adds, and of 8 x 4 for the tensor cores. */
    uint32_t lanes_down = role_on_tensor_cores(role) ? 8 : 4;
    size_t sums = sum_size(gemm_roles[role].element_size) / 4 * of[WORK_M] * of[WORK_N];
    return of[TILE_M] % (lanes_down * of[WORK_M]) == 0 && of[TILE_N] % (32 / lanes_down * of[WORK_N]) == 0 &&
           sums <= (threads > 256 || of[REGISTERS] ? 64 : 128);
}

static bool valid_staged(gemm_role role, const uint32_t *of, size_t threads, const gemm_limits *limits)
{
    const role_info *info = &gemm_roles[role];
    /* Eight work-items copy one row of 128 bytes. A tile needs as many rows as the work-group copies at
     * once. */
    size_t rows_copied = threads / 8;
    size_t least_side = larger(rows_copied, of[TILE_K]);
    if (of[TILE_K] * info->element_size != 128 || threads < 64 || of[TILE_M] < least_side ||
        of[TILE_N] < least_side)
        return false;
    /* wgmma needs groups of four warps that share at least 64 columns, and one stage more than mma.sync
     * needs. */
    bool wgmma = limits->hopper && role_on_tensor_cores(role) && info->element_size < sizeof(double);
    return !wgmma || (of[TILE_M] / of[WORK_M] % 32 == 0 && of[WORK_N] >= 16 && of[STAGES] >= 3);
}

static bool valid_on_gpu(gemm_role role, const uint32_t *of, size_t threads, const gemm_limits *limits)
{
    const role_info *info = &gemm_roles[role];
    if (threads > limits->max_threads || threads > 512 ||
        (role_kernel(role, KERNEL_PACK) && limits->max_threads < PACK_THREADS))
        return false;
    if (info->family == FAMILY_THIN)
        return threads >= 64 && threads >= of[TILE_M];
    if (!warps_fit(role, of, threads))
        return false;
    if (info->family == FAMILY_STAGED)
        return valid_staged(role, of, threads, limits);
    /* In the two remaining families, the work-items must share the copying of a tile evenly. */
    if (info->family == FAMILY_TILED) {
        size_t spacing = threads / of[TILE_K];
        return of[TILE_M] % spacing == 0 && of[TILE_N] % spacing == 0;
    }
    uint64_t depth = (uint64_t)role_parts(role) * of[TILE_K];
    return of[TILE_M] * depth % (4 * threads) == 0 && of[TILE_N] * depth % (4 * threads) == 0;
}

bool config_valid(gemm_role role, const gemm_config *config, const gemm_limits *limits)
{
    const role_info *info = &gemm_roles[role];
    if (!values_allowed(info->family, config))
        return false;
    if (info->family == FAMILY_CPU)
        return valid_on_cpu(info, config);
    return valid_on_gpu(role, config->of, config_threads(role, config), limits) &&
           local_memory_needed(role, config) <= limits->local_memory;
}
