/* Tests that run each role's kernels in turn, whichever route a product would take by itself. */
#include "gemm_fixture.h"
#include "gemm_tests.h"

#include <string.h>

static void check_role(clcache_gemm *handle, gemm_role role)
{
    const uint32_t *of = handle->profile.configs[role].of;
    gemm_family family = gemm_roles[role].family;
    bool on_cpu = family == FAMILY_CPU;
    bool slices = role_kernel(role, KERNEL_ADD_SLICES);
    gemm_route route = {role, .slices = 1};
    handle->forced = &route;
    print_message("  %s\n", profile_options(&handle->profile, role).text);

    /* The first shape has a partial tile, and a k that is long enough to reuse the stages. Only a real device
     * has time for several tiles. */
    gemm_call shape =
        floats(of[TILE_M] - 3, of[TILE_N] - 1,
               (on_cpu ? 2 : of[STAGES] + (simulated && of[TILE_K] > 16 ? 1 : 2)) * of[TILE_K] - 5, -1, 0.5);
    shape.m = simulated ? 29 : 2 * shape.m + 24;
    shape.n = simulated ? (family == FAMILY_THIN ? 5 : 31) : 2 * shape.n + 24;
    shape.element_size = gemm_roles[role].element_size;
    check_shape(handle, shape);
    for (int i = 0; i < (simulated ? slices : 24); i++) {
        route.slices = slices && i % 3 == 0 ? 3 : 1;
        route.swapped = i % 2 == 0;
        route.realigned = i % 5 == 4;
        check_shape(handle, random_shape(shape.element_size, simulated ? 30 : on_cpu ? 70 : 300));
    }
    handle->forced = NULL;
}

void every_kernel_of_the_device_is_right(void **state)
{
    (void)state;
    for (gemm_role role = 0; role < NUM_ROLES; role++)
        if (profile_uses(&gemm->profile, role))
            check_role(gemm, role);
}

/* A CPU runs the kernels of CPUs with other vector widths, and Oclgrind runs those of an NVIDIA GPU. */
void the_kernels_of_other_devices_are_right(void **state)
{
    (void)state;
    unsigned kinds = gemm->profile.kind < OTHER_GPU ? CPU_512 | CPU_256 | CPU_128 : OTHER_GPU | NVIDIA_AMPERE;
    if (strstr(device_name, "llvmpipe")) /* It takes minutes to compile them. */
        skip();
    for (unsigned kind = 1; kind <= kinds; kind *= 2) {
        if (!(kind & kinds) || kind == gemm->profile.kind)
            continue;
        clcache_gemm *other = new_handle(queue);
        profile_defaults(&other->profile, kind);
        for (gemm_role role = 0; role < NUM_ROLES; role++)
            if (profile_uses(&other->profile, role) &&
                !(simulated && gemm_roles[role].family == FAMILY_STAGED) &&
                memcmp(&other->profile.configs[role], &gemm->profile.configs[role], sizeof(gemm_config)) != 0)
                check_role(other, role);
        clcache_gemm_destroy(other);
    }
}

/* These tiles are small, because Oclgrind would take too long over an H100's. */
void the_staged_kernel_is_right_in_every_type(void **state)
{
    (void)state;
    static const struct {
        gemm_role role;
        gemm_config config;
    } configs[] = {{ROLE_STAGED_SMALL, {{32, 32, 32, 4, 4, [STAGES] = 2}}},
                   {ROLE_STAGED_SMALL_TF32, {{32, 32, 32, 2, 8, [STAGES] = 2}}},
                   {ROLE_STAGED_SMALL_HALF, {{64, 64, 64, 4, 16, [STAGES] = 2}}},
                   {ROLE_STAGED_SMALL_DOUBLE, {{32, 32, 16, 2, 8, [STAGES] = 3}}}};
    if (!on_oclgrind)
        skip();
    clcache_gemm *other = new_handle(queue);
    for (size_t i = 0; i < LENGTH(configs); i++) {
        assert_true(config_valid(configs[i].role, &configs[i].config, &other->profile.limits));
        gemm_set_config(other, configs[i].role, &configs[i].config);
        check_role(other, configs[i].role);
    }
    clcache_gemm_destroy(other);
}
