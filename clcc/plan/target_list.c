#include "plan/target_list.h"

#include "base/table.h"
#include "gemm/profile.h"

#include <string.h>

static void add_target(const isa *set, const device_info *host, device_list *devices)
{
    device added = {.index = SIZE_MAX, .type = set->family->type};
    must(isa_device_info(set, host, &added.device_info) ? NULL : &added);
    EACH (each, *devices)
        if (digest_equal(each->device_info.digest, added.device_info.digest)) {
            device_info_free(&added.device_info);
            return;
        }
    buffer_add_text(&added.platform, set->family->platform);
    must(APPEND(*devices, added));
}

bool target_list_add(const isa *set, device_list *devices)
{
    if (!set->family->driver_properties) {
        add_target(set, NULL, devices);
        return true;
    }
    device_list present = {0};
    bool found = false;
    device_list_find(&present);
    EACH (each, present)
        if (isa_family_of(&each->device_info) == set->family) {
            add_target(set, &each->device_info, devices);
            found = true;
        }
    device_list_free(&present);
    return found;
}

int target_list_load(const string_list *names, device_list *devices)
{
    EACH (list, *names) {
        span rest = span_of(*list);
        span name = rest;
        do {
            span_split(&rest, ',', &name);
            const isa *set = isa_find(name);
            if (!set)
                return complain(EXIT_USAGE, "there is no target \"%.*s\"; \"clcc targets\" lists them",
                                SPAN_ARGS(name));
            if (!target_list_add(set, devices))
                return complain(EXIT_UNAVAILABLE, "cannot compile for %s: it needs %s", set->name,
                                set->family->package);
        } while (rest.size > 0);
    }
    return EXIT_DONE;
}

/* Returns the kinds of device that may run a target's code, since the matmul library picks its kernels by the
 * real device. A CPU may have wider vectors than the target, and on an H100 the choice depends on the
 * driver's release. */
static unsigned kinds_for(const isa *set)
{
    if (set->family->type == CL_DEVICE_TYPE_CPU)
        return CPU_512 | (strcmp(set->name, "avx512") != 0 ? CPU_256 : 0) |
               (strncmp(set->name, "avx", 3) != 0 ? CPU_128 : 0);
    if (set->family != &nvidia_family || set->number < 80)
        return OTHER_GPU;
    return NVIDIA_AMPERE | (set->number == 90 ? NVIDIA_HOPPER : 0);
}

void target_gemm_programs(const isa *set, void (*visit)(void *user, const char *file, const char *options),
                          void *user)
{
    table seen = {0};
    buffer text = {0};
    for (device_kind kind = NVIDIA_HOPPER; kind > 0; kind >>= 1) {
        gemm_profile profile;
        if (!(kinds_for(set) & kind))
            continue;
        profile_for_kind(&profile, kind, set->family == &nvidia_family, !set->lacks_doubles);
        for (gemm_role role = 0; role < NUM_ROLES; role++) {
            if (!profile_uses(&profile, role))
                continue;
            gemm_options options = profile_options(&profile, role);
            buffer_truncate(&text, 0);
            buffer_format(&text, "%s %s", role_file(role), options.text);
            if (!table_get(&seen, buffer_span(&text), NULL))
                visit(user, role_file(role), options.text);
            table_set(&seen, buffer_span(&text), 0);
        }
    }
    buffer_free(&text);
    table_free(&seen);
}
