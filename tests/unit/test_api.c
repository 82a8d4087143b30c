/* The public calls on PoCL, where a test has to reach inside: refused binaries, bad arguments, released
 * objects. */
#include "support.h"

#include "cache/cache.h"
#include "driver/identify.h"

#include <stdlib.h>
#include <string.h>

#define SOURCE "kernel void f(global int *out) { out[0] = N; }"

static cl_context context;
static cl_device_id device;

static int set_up(void **state)
{
    cl_platform_id platform;
    setenv("OCL_ICD_VENDORS", "pocl.icd", 1);
    if (enter_scratch(state) || clGetPlatformIDs(1, &platform, NULL) ||
        clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, NULL))
        return -1;
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    return context ? 0 : -1;
}

static int tear_down(void **state)
{
    clReleaseContext(context);
    return leave_scratch(state);
}

/* Every program holds its context. */
static void assert_no_program_is_left(void)
{
    cl_uint count = 0;
    clGetContextInfo(context, CL_CONTEXT_REFERENCE_COUNT, sizeof count, &count, NULL);
    assert_int_equal(count, 1);
}

static void expect(const clcache_request *request, int error, clcache_outcome outcome, const char *words)
{
    cl_program program = NULL;
    clcache_report *report = NULL;
    assert_int_equal(clcache_build(NULL, context, 0, NULL, request, &program, &report), error);
    const clcache_result *result = clcache_report_result(report, 0);
    assert_non_null(result);
    assert_int_equal(result->outcome, outcome);
    assert_ptr_equal(result->device, device);
    if (!strstr(result->reason, words) && !strstr(result->log, words))
        fail_msg("\"%s\" is in neither \"%s\" nor \"%s\"", words, result->reason, result->log);
    assert_null(clcache_report_result(report, 1));
    assert_int_equal(program == NULL, error != 0);
    if (program)
        clReleaseProgram(program);
    clcache_report_free(report);
    assert_no_program_is_left();
}

/* Gives the entry a binary for another device, under a sound checksum. */
static void spoil(const clcache_request *request, bool keep_as_fallback)
{
    recipe from;
    device_info aim;
    held_entry held = {0};
    buffer binary = {0};
    buffer value = {0};
    clcache *cache = cache_or_default(NULL);
    assert_int_equal(recipe_resolve(request, NULL, &from, NULL), 0);
    assert_int_equal(device_identify(device, &aim), 0);
    assert_true(cache_lookup(cache, entry_key(&from, &aim), &aim, NULL, &held, NULL));
    buffer_add_span(&binary, held.entry.binary);
    binary.data[8] ^= 1;
    held.entry.fallback = keep_as_fallback ? held.entry.binary : span_of("");
    held.entry.binary = buffer_span(&binary);
    entry_write(&held.entry, &value);
    assert_true(store_put(cache->local, entry_key(&from, &aim), buffer_span(&value), STORE_EVICTABLE, NULL));
    buffer_free(&value);
    buffer_free(&binary);
    buffer_free(&held.value);
    device_info_free(&aim);
    recipe_free(&from);
}

static void a_refused_binary_is_rebuilt_and_replaced(void **state)
{
    (void)state;
    const clcache_request request = {&(clcache_input){.data = SOURCE}, 1, .options = "-DN=1"};
    expect(&request, 0, CLCACHE_MISS, "compiled and stored");
    spoil(&request, false);
    expect(&request, 0, CLCACHE_MISS, "the driver refused the stored binary");
    expect(&request, 0, CLCACHE_HIT, " from ");
    spoil(&request, true);
    expect(&request, 0, CLCACHE_HIT, " from ");
}

static void an_unknown_format_is_never_complete(void **state)
{
    (void)state;
    static const char from_the_future[80] = "poclbin\0device..\x63";
    for (binary_state claimed = BINARY_PARTIAL; claimed <= BINARY_MACHINE_CODE; claimed++) {
        const entry stored = {claimed, .binary = {from_the_future, sizeof from_the_future}};
        reason why;
        assert_false(entry_meets(&stored, (need){.complete = true}, &why));
        assert_non_null(strstr(why.text, "does not know this version"));
    }
}

static void a_large_fallback_is_read_only_when_it_is_needed(void **state)
{
    (void)state;
    static const char large[1 << 20] = "code";
    const span code = {large, sizeof large};
    clcache *cache = cache_or_default(NULL);
    buffer value = {0};
    digest_list refused = {0};
    held_entry held = {0};
    entry_write(&(entry){.binary = code, .fallback = span_from(code, 1)}, &value);
    assert_true(store_put(cache->local, digest_of(code), buffer_span(&value), STORE_EVICTABLE, NULL));
    assert_true(cache_lookup(cache, digest_of(code), NULL, &refused, &held, NULL));
    assert_true(span_equal(held.entry.binary, code) && held.entry.fallback.size == 0);
    APPEND(refused, digest_of(code));
    assert_true(cache_lookup(cache, digest_of(code), NULL, &refused, &held, NULL));
    assert_true(span_equal(held.entry.binary, span_from(code, 1)));

    LIST_FREE(refused);
    value.data[sizeof large / 2] ^= 1;
    assert_true(store_put(cache->local, digest_of(code), buffer_span(&value), STORE_EVICTABLE, NULL));
    assert_false(cache_lookup(cache, digest_of(code), NULL, &refused, &held, NULL));
    buffer_free(&value);
}

static void headers_come_from_memory(void **state)
{
    (void)state;
    clcache_input headers[] = {{"lib/a.h", .data = "#include \"b.h\""}, {"lib/b.h", .data = "#define N 1"}};
    clcache_input input = {"main.cl", .data = "#include <lib/a.h>\n" SOURCE};
    const clcache_request request = {&input, 1, headers, 2, .options = NULL};
    expect(&request, 0, CLCACHE_MISS, "stored");
    expect(&request, 0, CLCACHE_HIT, " from ");
    headers[1].data = "#define N nope";
    expect(&request, CL_BUILD_PROGRAM_FAILURE, CLCACHE_MISS, "main.cl:2:");
    headers[0].name = "a.h";
    headers[0].data = "#define N __INCLUDE_LEVEL__";
    input.data = "#include \"a.h\"\n" SOURCE;
    expect(&(clcache_request){&input, 1, headers, 1, .options = NULL}, 0, CLCACHE_BYPASS,
           "__INCLUDE_LEVEL__");
}

static void failures_leave_no_object_behind(void **state)
{
    (void)state;
    clcache_input inputs[] = {{.data = "int g(void);\n" SOURCE, .options = "-DN=g()"}, {.data = "nonsense"}};
    expect(&(clcache_request){inputs, 2, .options = NULL}, CL_COMPILE_PROGRAM_FAILURE, CLCACHE_MISS,
           "nonsense");
    inputs[1].data = "#include \"gone.h\"";
    expect(&(clcache_request){inputs + 1, 1, .options = NULL}, CL_BUILD_PROGRAM_FAILURE, CLCACHE_MISS,
           "'gone.h'");
    expect(&(clcache_request){inputs, 1, .options = "-bogus"}, CL_INVALID_BUILD_OPTIONS, CLCACHE_BYPASS,
           "-bogus");
}

static void bad_arguments_are_named(void **state)
{
    (void)state;
    cl_program program = (cl_program)&program;
    clcache_report *report = NULL;
    assert_int_equal(clcache_build_file(NULL, context, 0, NULL, "gone.cl", NULL, &program, &report),
                     CLCACHE_UNREADABLE);
    assert_null(program);
    assert_string_equal(clcache_report_message(report), "cannot read gone.cl: No such file or directory");
    assert_null(clcache_report_result(report, 0));
    clcache_report_free(report);
    assert_int_equal(clcache_build_source(NULL, context, 0, NULL, NULL, 0, NULL, &program, NULL),
                     CLCACHE_INVALID_ARGUMENT);
    assert_int_equal(clcache_build_source(NULL, context, 0, NULL, SOURCE, 0, NULL, NULL, NULL),
                     CLCACHE_INVALID_ARGUMENT);
    assert_int_equal(clcache_build_source(NULL, NULL, 0, NULL, SOURCE, 0, NULL, &program, NULL),
                     CL_INVALID_CONTEXT);
    assert_int_equal(clcache_build_source(NULL, context, 0, &device, SOURCE, 0, NULL, &program, NULL),
                     CL_INVALID_VALUE);
    assert_string_equal(clcache_strerror(CL_INVALID_VALUE), "CL_INVALID_VALUE");
}

static void settings_are_kept_by_name(void **state)
{
    (void)state;
    char value[4];
    size_t size = 2;
    assert_int_equal(clcache_setting_get(NULL, "tile", value, &size), CLCACHE_NOT_CACHED);
    assert_int_equal(clcache_setting_put(NULL, "tile", "8x8", 4), 0);
    assert_int_equal(clcache_setting_get(NULL, "tile", value, &size), CLCACHE_TOO_LARGE);
    assert_int_equal(size, 4);
    assert_int_equal(clcache_setting_get(NULL, "tile", value, &size), 0);
    assert_string_equal(value, "8x8");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_refused_binary_is_rebuilt_and_replaced),
        cmocka_unit_test(an_unknown_format_is_never_complete),
        cmocka_unit_test(a_large_fallback_is_read_only_when_it_is_needed),
        cmocka_unit_test(headers_come_from_memory),
        cmocka_unit_test(failures_leave_no_object_behind),
        cmocka_unit_test(bad_arguments_are_named),
        cmocka_unit_test(settings_are_kept_by_name),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
