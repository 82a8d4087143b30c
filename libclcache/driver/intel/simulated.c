/* Intel's GPU targets. The driver lists a GPU that is not present when its debugging variables tell it to
 * simulate one. It then compiles, loads and creates kernels as it would for the real GPU, but runs none. */
#include "driver/intel/debugging.h"
#include "driver/isa.h"

#include <elf.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define IP(architecture, release) ((architecture) << 8 | (release))

enum { DEVICE_IP_VERSION = 0x4250, DEVICE_ID = 0x4251 };
#define SECTION_SPIRV 0xff000009U

/* In release 22 of the driver, the IP version alone does not tell chips apart. The aliases serve that
 * release: they are patterns for the IP version and the PCI id, both in hex. */
static const isa sets[] = {
    {"ptl", "Panther Lake", &intel_family, IP(30, 0), .aliases = NULL},
    {"lnl", "Lunar Lake", &intel_family, IP(20, 4), .aliases = NULL},
    {"bmg", "Arc B570, B580", &intel_family, IP(20, 1), .aliases = NULL},
    {"arl", "Arrow Lake H", &intel_family, IP(12, 74), .aliases = NULL},
    {"mtl", "Meteor Lake U, Arrow Lake S", &intel_family, IP(12, 70), .aliases = NULL},
    {"pvc", "Data Center GPU Max", &intel_family, IP(12, 60), .aliases = NAMES("c0801 0b*")},
    {"dg2", "Arc A580 to A770, Flex 170", &intel_family, IP(12, 55), true,
     NAMES("c0701 0000", "c0701 4f8[0-4]", "c0701 56[9a][0-2]", "c0701 56c0")},
    {"dg1", "Iris Xe Max", &intel_family, IP(12, 10), true, NAMES("c0001 49*")},
    {"adlp", "Alder Lake P, Raptor Lake P", &intel_family, IP(12, 3), true, NAMES("c0000 46[2abc]?")},
    {"adls", "Alder Lake S, Raptor Lake S", &intel_family, IP(12, 2), true, NAMES("c0000 46[89]?")},
    {"rkl", "Rocket Lake", &intel_family, IP(12, 1), true, NAMES("c0000 4c*")},
    {"tgllp", "Tiger Lake", &intel_family, IP(12, 0), true, NAMES("c0000 9a*", "c0000 ff20")},
    {0},
};

static bool is(const device_info *device, const isa *set)
{
    enum { RELEASE_SHIFT = 14 };
    cl_uint version = 0;
    cl_uint id = 0;
    if (isa_device_property(device, "checked: IP version").size == 0)
        return false;
    clGetDeviceInfo(device->id, DEVICE_IP_VERSION, sizeof version, &version, NULL);
    clGetDeviceInfo(device->id, DEVICE_ID, sizeof id, &id, NULL);
    char text[24];
    snprintf(text, sizeof text, "%x %04x", version, id);
    bool found = version >> RELEASE_SHIFT == set->number;
    for (const char *const *pattern = set->aliases; pattern && *pattern; pattern++)
        found |= fnmatch(*pattern, text, 0) == 0;
    return found;
}

/* Simulating a GPU makes the driver read every debugging variable, which it would not do for a real one. So
 * any that the user has set are removed, except those that it always reads, which are in the key. */
static void simulate(const isa *set, variable_setter *put)
{
    const char *const *counted =
        vendor_find(span_of(intel_family.maker), span_of(""), intel_family.type)->variables->counted;
    for (size_t i = 0; environ[i]; i++) {
        if (!intel_may_be_for_debugging(environ[i]) || list_matches(counted, environ[i]))
            continue;
        char *name = strndup(environ[i], strcspn(environ[i], "="));
        if (name && getenv(name) && put(name, NULL))
            /* Removing a variable moves the others, so the loop starts again. */
            i = (size_t)-1;
        free(name);
    }
    for (const driver_setting *setting = intel_simulation; setting->name; setting++)
        put(setting->name, setting->value);
    put(INTEL_PRODUCT, set->name);
    put("NEO_CACHE_PERSISTENT", "0");
}

/* If the machine code does not suit the GPU, the driver silently compiles the binary's SPIR-V instead. With
 * the header of that section erased, it refuses the binary, and the caller sees a miss. */
static bool fit_binary(const device_info *device, span binary, bool is_object, buffer *out)
{
    (void)device;
    Elf64_Ehdr head;
    char *copy = buffer_add(out, binary.data, binary.size);
    if (!copy || is_object)
        return copy != NULL;
    if (binary.size < sizeof head || !span_starts_with(binary, ELFMAG "\2"))
        return false;
    memcpy(&head, copy, sizeof head);
    if (head.e_shoff > binary.size || (binary.size - head.e_shoff) / sizeof(Elf64_Shdr) < head.e_shnum)
        return false;
    for (size_t i = 0; i < head.e_shnum; i++) {
        Elf64_Shdr section;
        char *place = copy + head.e_shoff + i * sizeof section;
        memcpy(&section, place, sizeof section);
        if (section.sh_type == SECTION_SPIRV)
            memset(place, 0, sizeof section);
    }
    return true;
}

const isa_family intel_family = {
    "Intel",
    "Intel(R) OpenCL Graphics",
    CL_DEVICE_TYPE_GPU,
    sets,
    "Intel's GPU driver, Debian's intel-opencl-icd, in a release that knows the target",
    .takes_spirv = true,
    .own_variables = NAMES("variable " INTEL_DEBUGGING),
    .is = is,
    .fit_binary = fit_binary,
    .driver = &standard_driver,
    .library = "libigdrcl.so",
    .simulate = simulate,
};
