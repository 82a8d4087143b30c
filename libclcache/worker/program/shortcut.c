#include "worker/program/shortcut.h"

#include "base/thread.h"
#include "driver/answers.h"
#include "driver/direct/calls.h"
#include "driver/isa.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define SWITCH "CLCACHE_SHORTCUT"

/* The assembler divides its work by kernel, and the test kernel costs as much as a small program. So a
 * program with fewer kernels than this gains nothing. */
enum { FEWEST_KERNELS = 3 };

static const char test_source[] =
    "kernel __attribute__((reqd_work_group_size(32, 1, 1))) __attribute__((vec_type_hint(float4)))\n"
    "void trial(global float *out, constant int *in, read_only image2d_t image, sampler_t sampler) {\n"
    "  local float shared[32];\n"
    "  shared[get_local_id(0)] = read_imagef(image, sampler, (int2)(in[0])).x / sqrt(out[1]);\n"
    "  barrier(CLK_LOCAL_MEM_FENCE);\n"
    "  for (int i = 0; i < in[1]; i++)\n"
    "    out[get_global_id(0)] += shared[i] * exp(out[i]) + __OPENCL_VERSION__ + __OPENCL_C_VERSION__;\n"
    "}\n";

/* Compiles on the offline compiler's platform, and then has the real driver load the result. */
static bool compile_offline(const worker_device *present, cl_platform_id platform, const recipe *from,
                            compiled *out)
{
    device_info offline = present->device_info;
    cl_device_id id = NULL;
    cl_icd_dispatch of_driver = below;
    direct_calls_to(platform);
    below.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &id, &(cl_uint){0});
    offline.id = id;
    offline.driver = isa_family_of(&offline)->driver;
    cl_context context = below.clCreateContext(NULL, 1, &id, NULL, NULL, &(cl_int){0});
    cl_program program = compiled_make(out, context, &offline, from, NULL);
    bool done = program && !out->uncertain.text[0] && compiled_query(out, context, &offline, from, program);
    completion_job job = {context, &offline, program, program_load_options(from), .binary = out->binary};
    done = done && offline.driver->complete(&job) == COMPLETION_MACHINE_CODE;
    out->binary = job.binary;
    out->fallback = job.fallback;
    out->state = BINARY_MACHINE_CODE;
    if (program)
        clReleaseProgram(program);
    below = of_driver;

    span binary = buffer_span(&out->binary);
    done = done && !program_load(device_alone(present->context, &present->device_info), &binary, job.options,
                                 &program);
    if (done) {
        buffer_free(&out->answers);
        answers_collect(program, &present->device_info, buffer_span(&out->fallback), &out->answers);
        clReleaseProgram(program);
    }
    return done && !out->answers.failed;
}

/* Line breaks at the ends of the PTX do not count in the comparison. */
static span trimmed_ptx(const buffer *ptx)
{
    return span_trim(span_of(buffer_text(ptx)), "\n");
}

/* Compiles the test kernel both ways, and compares. PTX names the build of the compiler that wrote it, so
 * libraries of another release than the driver's fail this test. */
static bool equals_driver(const worker_device *present, cl_platform_id platform)
{
    recipe from;
    compiled theirs = {0};
    compiled ours = {0};
    cl_program program = NULL;
    const clcache_request request = {&(clcache_input){.data = test_source}, .num_inputs = 1};
    bool equal = !recipe_resolve(&request, NULL, &from, NULL) &&
                 (program = compiled_make(&theirs, present->context, &present->device_info, &from, NULL)) &&
                 compiled_query(&theirs, present->context, &present->device_info, &from, program) &&
                 compile_offline(present, platform, &from, &ours) &&
                 span_equal(trimmed_ptx(&theirs.binary), trimmed_ptx(&ours.fallback)) &&
                 span_equal(buffer_span(&theirs.answers), buffer_span(&ours.answers));
    if (program)
        clReleaseProgram(program);
    compiled_free(&theirs);
    compiled_free(&ours);
    recipe_free(&from);
    return equal;
}

/* Returns NULL if the shortcut must not be used. That includes any device with a variable in its key, because
 * the variable may affect the driver and not the offline compiler. */
static cl_platform_id open_offline_compiler(const worker_device *present)
{
    const isa_family *family = isa_family_of(&present->device_info);
    const char *choice = getenv(SWITCH);
    if (!family || !family->open_platform || present->device_info.isa ||
        (choice && strcmp(choice, "0") == 0) ||
        span_contains(buffer_span(&present->device_info.identity), "\nvariable "))
        return NULL;
    const isa *set = family->sets;
    while (set->name && !family->is(&present->device_info, set))
        set++;
    cl_platform_id platform = set->name ? family->open_platform(set, NULL) : NULL;
    return platform && equals_driver(present, platform) ? platform : NULL;
}

/* This only counts the word "kernel", and so is a guess: macros may hide or repeat it. */
static bool has_several_kernels(const recipe *from)
{
    size_t count = 0;
    EACH (file, from->units.items[0].files)
        for (const char *at = buffer_text(&file->text);
             at < buffer_text(&file->text) + file->text.size && count < FEWEST_KERNELS; at++)
            count += (*at | 0x20) == 'k' && strncasecmp(at, "kernel", strlen("kernel")) == 0;
    return count >= FEWEST_KERNELS;
}

bool shortcut_compile(const worker_device *present, const recipe *from, compiled *out)
{
    static bool was_tried;
    static cl_platform_id platform;
    if ((was_tried && !platform) || from->kind != RECIPE_BUILD || from->certainty != RECIPE_KEYED ||
        from->units.items[0].is_spirv || !has_several_kernels(from) || thread_count_cores() < 2)
        return false;
    platform = was_tried ? platform : open_offline_compiler(present);
    was_tried = true;
    if (platform && compile_offline(present, platform, from, out))
        return true;
    compiled_free(out);
    return false;
}
