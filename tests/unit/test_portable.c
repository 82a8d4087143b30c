/* Which target's entry serves a GPU that no test machine has. A mock answers the queries, through the real
 * loader. */
#include "support.h"

#include "cache/portable.h"
#include "driver/identify.h"

#include <stdlib.h>
#include <string.h>

/* It is its own platform. */
typedef struct {
    const cl_icd_dispatch *functions;
    const char *maker;
    const char *name;
    const char *release;
    const char *extensions;
    cl_uint capability[2];
} mock;

static cl_int answer(const void *data, size_t data_size, void *value, size_t *size)
{
    if (value)
        memcpy(value, data, data_size);
    if (size)
        *size = data_size;
    return CL_SUCCESS;
}

static cl_int CL_API_CALL ask_platform(cl_platform_id id, cl_uint query, size_t room, void *value,
                                       size_t *size)
{
    (void)query, (void)room;
    const char *maker = ((const mock *)id)->maker;
    return answer(maker, strlen(maker) + 1, value, size);
}

static cl_int CL_API_CALL ask_device(cl_device_id id, cl_uint query, size_t room, void *value, size_t *size)
{
    (void)room;
    const mock *self = (const mock *)id;
    if (query == CL_DEVICE_PLATFORM)
        return answer(&id, sizeof(void *), value, size);
    if (query == CL_DEVICE_TYPE)
        return answer(&(cl_device_type){CL_DEVICE_TYPE_GPU}, sizeof(cl_device_type), value, size);
    if (query == 0x4000 || query == 0x4001) /* the compute capability */
        return answer(&self->capability[query - 0x4000], sizeof(cl_uint), value, size);
    const char *text = query == CL_DEVICE_EXTENSIONS ? self->extensions
                       : query == CL_DEVICE_NAME     ? self->name
                                                     : self->release;
    return answer(text, strlen(text) + 1, value, size);
}

static const cl_icd_dispatch functions = {.clGetPlatformInfo = ask_platform, .clGetDeviceInfo = ask_device};

#define NVIDIA(release, extensions, major, minor)                                                     \
    {                                                                                                 \
        &functions, "NVIDIA Corporation", "GPU", release, "cl_nv_device_attribute_query " extensions, \
        {                                                                                             \
            major, minor                                                                              \
        }                                                                                             \
    }
#define AMD(name, release)                                             \
    {                                                                  \
        &functions, "Advanced Micro Devices, Inc.", name, release, "", \
        {                                                              \
            0                                                          \
        }                                                              \
    }

/* As portable_lookup() does, with an entry in place of a store. */
static bool serves(const char *set, const mock *device, const digest_list *refused)
{
    device_info absent;
    device_info present;
    recipe from;
    held_entry held = {0};
    compiled made = {.state = BINARY_MACHINE_CODE};
    const clcache_request request = {&(clcache_input){.data = "kernel void f() {}"}, .num_inputs = 1};
    assert_int_equal(recipe_resolve(&request, NULL, &from, NULL), 0);
    assert_int_equal(isa_device_info(isa_find(span_of(set)), NULL, &absent), 0);
    assert_int_equal(device_identify((cl_device_id)device, &present), 0);
    buffer_add_text(&made.binary, "machine code");
    buffer_add_text(&made.fallback, "intermediate code");
    buffer_add_text(&made.properties, "macro cl_khr_fp16\tundefined\n");
    assert_true(entry_create(&held, &from, &absent, &made));

    bool found = false;
    for (portable_walk walk = {.device = &present}; !found && portable_next(&walk);)
        found = digest_equal(entry_key(&from, &walk.keyed_as), entry_key(&from, &absent)) &&
                portable_admit(&held, &present, ENTRY_NEARLY_COMPLETE, refused, NULL);
    if (found)
        assert_int_equal(held.entry.fallback.size, 0);
    buffer_free(&held.value);
    compiled_free(&made);
    recipe_free(&from);
    device_info_free(&absent);
    device_info_free(&present);
    return found;
}

static void an_entry_serves_its_instruction_set_under_any_driver(void **state)
{
    (void)state;
    static const struct {
        const char *set;
        mock device;
        bool serves;
    } cases[] = {
        {"sm_90", NVIDIA("580", "", 9, 0), true},
        {"sm_90", NVIDIA("610", "cl_khr_subgroups cl_khr_fp16_more", 9, 0), true},
        {"sm_90", NVIDIA("610", "cl_khr_fp16", 9, 0), false},
        {"sm_80", NVIDIA("580", "", 8, 6), true},
        {"sm_86", NVIDIA("580", "", 8, 0), false},
        {"sm_80", NVIDIA("580", "", 9, 0), false},
        {"sm_100", NVIDIA("580", "", 10, 3), false},
        {"gfx90a", AMD("gfx90a:sramecc+:xnack-", "3649.0"), true},
        {"gfx1100", AMD("gfx1100", "3700.0"), true},
        {"gfx1100", AMD("gfx1101", "3649.0"), false},
        {"gfx900", NVIDIA("580", "", 9, 0), false},
    };
    for (size_t i = 0; i < LENGTH(cases); i++)
        if (serves(cases[i].set, &cases[i].device, NULL) != cases[i].serves)
            fail_msg("case %zu", i);
}

static void a_binary_that_the_driver_refused_is_a_miss(void **state)
{
    (void)state;
    digest binary = digest_of(span_of("machine code"));
    assert_false(
        serves("sm_90", &(mock)NVIDIA("580", "", 9, 0), &(digest_list){.items = &binary, .count = 1}));
}

int main(void)
{
    setenv("OCL_ICD_VENDORS", "/dev/null/", 1); /* The loader needs no driver of the system. */
    const struct CMUnitTest tests[] = {cmocka_unit_test(an_entry_serves_its_instruction_set_under_any_driver),
                                       cmocka_unit_test(a_binary_that_the_driver_refused_is_a_miss)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
