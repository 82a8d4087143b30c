/* A device's profile: the roles that it uses, and the configuration of each. Those are the defaults for its
 * kind of device, unless the cache holds tuning, the configurations that `clcc tune` found. */
#ifndef GEMM_PROFILE_H
#define GEMM_PROFILE_H

#include "clcache.h"
#include "gemm/config.h"

/* Each kind has its own defaults. The values are bits, so that they can form a set, and are part of the name
 * that tuning is stored under. */
typedef enum {
    CPU_512 = 1, /* A CPU's kind is the width of its vectors, in bits. */
    CPU_256 = 2,
    CPU_128 = 4,
    OTHER_GPU = 8,
    NVIDIA_AMPERE = 16, /* compute capability 8.0 or later, unless the next kind fits */
    NVIDIA_HOPPER = 32  /* 9.0, with a driver that gives a work-group all of the chip's local memory */
} device_kind;

typedef struct {
    gemm_config configs[NUM_ROLES]; /* all zeros for a role that the device does not use */
    gemm_limits limits;
    device_kind kind;
    bool doubles; /* The device supports cl_khr_fp64. */
    size_t compute_units;
    uint64_t max_scratch; /* the largest scratch buffer of a GPU, in bytes */
    char setting[320];    /* the name of the cache's setting that holds the tuning */
} gemm_profile;

/* Replaces the configurations with the defaults for a kind of device. A role whose default does not fit the
 * profile's limits is left unused. */
void profile_defaults(gemm_profile *profile, device_kind kind);

/* Makes the default profile for a target, which has no device to ask. It assumes limits that every device of
 * the kind meets. */
void profile_for_kind(gemm_profile *profile, device_kind kind, bool nvidia, bool doubles);

/* Makes a device's profile from its defaults and its stored tuning. Tuning that is damaged, or not valid for
 * the device, is ignored. Fails only if the device does not answer queries. */
int profile_load(clcache *cache, cl_device_id device, gemm_profile *profile);

/* Stores the profile's configurations as the device's tuning. */
int profile_store(clcache *cache, const gemm_profile *profile);

/* The build options of a role's program on this device. */
static inline gemm_options profile_options(const gemm_profile *profile, gemm_role role)
{
    return config_options(role, &profile->configs[role], &profile->limits);
}

static inline bool profile_uses(const gemm_profile *profile, gemm_role role)
{
    return profile->configs[role].of[TILE_M] != 0;
}

#endif
