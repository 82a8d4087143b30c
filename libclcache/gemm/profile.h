/* Which variants a device gets: the defaults for its kind, or what `clcc tune` stored. */
#ifndef GEMM_PROFILE_H
#define GEMM_PROFILE_H

#include "clcache.h"
#include "gemm/variant.h"

/* CPUs go by the bits of a vector. NVIDIA_AMPERE is compute capability 8.0 and later, but for NVIDIA_HOPPER:
 * 9.0, with a driver that is known to give a work-group all of the chip's local memory. */
typedef enum {
    CPU_512 = 1,
    CPU_256 = 2,
    CPU_128 = 4,
    OTHER_GPU = 8,
    NVIDIA_AMPERE = 16,
    NVIDIA_HOPPER = 32
} device_kind;

typedef struct {
    gemm_variant variants[NUM_ROLES]; /* all zeros for a role that the device does not use */
    gemm_limits limits;
    device_kind kind;
    bool doubles;
    size_t compute_units;
    uint64_t max_scratch; /* in bytes */
    char setting[320];    /* the name that its tuning is stored under */
} gemm_profile;

/* Sets the variants to the defaults for a kind of device, as far as they fit the limits. */
void profile_defaults(gemm_profile *profile, device_kind kind);

/* The defaults for a kind of device that is absent, with the limits that each such device has at least. */
void profile_for_kind(gemm_profile *profile, device_kind kind, bool nvidia, bool doubles);

/* The defaults, with the stored tuning over them. What is missing or invalid in it is passed over. */
int profile_load(clcache *cache, cl_device_id device, gemm_profile *profile);

int profile_store(clcache *cache, const gemm_profile *profile);

/* The build options of a role's program on this device. */
static inline gemm_options profile_options(const gemm_profile *profile, gemm_role role)
{
    return variant_options(role, &profile->variants[role], &profile->limits);
}

static inline const char *role_file(gemm_role role)
{
    return variant_file(role);
}

static inline bool profile_uses(const gemm_profile *profile, gemm_role role)
{
    return profile->variants[role].of[TILE_M] != 0;
}

#endif
