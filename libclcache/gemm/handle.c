#include "gemm/handle.h"

#include "driver/nvidia/ptx.h"
#include "driver/program.h"
#include "gemm/sources.h"

#include <stdlib.h>

static void release_kernels(gemm_program *program)
{
    for (gemm_kernel each = 0; each < NUM_KERNELS; each++) {
        if (program->kernels[each])
            clReleaseKernel(program->kernels[each]);
        program->kernels[each] = NULL;
    }
}

static void unload(gemm_program *program)
{
    release_kernels(program);
    clcache_report_free(program->report);
    program->report = NULL;
}

/* A program from the cache has its instructions for sm_90a turned on (see driver/nvidia/ptx.h), but the
 * driver's own build does not. This turns them on, so that a miss is as fast as a hit and gives the same
 * bits. If that fails, the program stays as it is. */
static void add_sm_90a(const clcache_gemm *gemm, const char *options, cl_program *program)
{
    device_set devices = {gemm->context, 1, &gemm->device, &nvidia_driver};
    buffer ptx = {0};
    buffer faster = {0};
    cl_program loaded;
    if (!program_binary(*program, devices, 0, &ptx) && ptx_for_sm_90a(span_of(buffer_text(&ptx)), &faster) &&
        !program_load(devices, &(span){faster.data, faster.size}, options, &loaded)) {
        clReleaseProgram(*program);
        *program = loaded;
    }
    buffer_free(&ptx);
    buffer_free(&faster);
}

int gemm_load(clcache_gemm *gemm, gemm_role role)
{
    gemm_program *loaded = &gemm->programs[role];
    if (loaded->kernels[KERNEL_MULTIPLY])
        return 0;

    unload(loaded);
    cl_program program;
    gemm_options options = profile_options(&gemm->profile, role);
    clcache_request request = sources_request(role_file(role), options.text);
    int error =
        clcache_build(gemm->cache, gemm->context, 1, &gemm->device, &request, &program, &loaded->report);
    if (error)
        return error;

    const clcache_result *lookup = clcache_report_result(loaded->report, 0);
    if (gemm->profile.limits.hopper && lookup && lookup->outcome != CLCACHE_HIT)
        add_sm_90a(gemm, options.text, &program);
    for (gemm_kernel each = 0; !error && each < NUM_KERNELS; each++)
        if (role_kernel(role, each))
            loaded->kernels[each] = clCreateKernel(program, role_kernel(role, each), &error);
    if (error)
        release_kernels(loaded);
    clReleaseProgram(program);
    return error;
}

void gemm_set_config(clcache_gemm *gemm, gemm_role role, const gemm_config *config)
{
    unload(&gemm->programs[role]);
    gemm->profile.configs[role] = *config;
}

int clcache_gemm_create(clcache *cache, cl_command_queue queue, clcache_gemm **gemm)
{
    if (!gemm)
        return CLCACHE_INVALID_GEMM;
    *gemm = NULL;

    clcache_gemm made = {.cache = cache, .queue = queue};
    cl_command_queue_properties properties = 0;
    int error = clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof made.context, &made.context, NULL);
    if (!error)
        error = clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof made.device, &made.device, NULL);
    if (!error)
        error = clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof properties, &properties, NULL);
    if (!error)
        error = profile_load(cache, made.device, &made.profile);
    if (error)
        return error;
    made.out_of_order = properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;

    *gemm = malloc(sizeof made);
    if (!*gemm)
        return CL_OUT_OF_HOST_MEMORY;
    **gemm = made;
    pthread_mutex_init(&(*gemm)->lock, NULL);
    clRetainContext(made.context);
    clRetainCommandQueue(queue);
    return 0;
}

void clcache_gemm_destroy(clcache_gemm *gemm)
{
    if (!gemm)
        return;
    for (gemm_role role = 0; role < NUM_ROLES; role++)
        unload(&gemm->programs[role]);
    if (gemm->scratch)
        clReleaseMemObject(gemm->scratch);
    clReleaseCommandQueue(gemm->queue);
    clReleaseContext(gemm->context);
    pthread_mutex_destroy(&gemm->lock);
    free(gemm);
}

int clcache_gemm_set_precision(clcache_gemm *gemm, clcache_precision precision)
{
    if (!gemm)
        return CLCACHE_INVALID_GEMM;
    if (precision != CLCACHE_FP32 && precision != CLCACHE_TF32 && precision != CLCACHE_SPLIT)
        return CLCACHE_INVALID_ARGUMENT;
    gemm->precision = precision;
    return 0;
}

const clcache_report *clcache_gemm_report(const clcache_gemm *gemm, size_t index)
{
    for (gemm_role role = 0; gemm && role < NUM_ROLES; role++)
        if (gemm->programs[role].report && index-- == 0)
            return gemm->programs[role].report;
    return NULL;
}

int clcache_gemm_programs(clcache *cache, cl_device_id device,
                          void (*visit)(void *user, const char *file, const char *options), void *user)
{
    if (!visit)
        return CLCACHE_INVALID_ARGUMENT;
    gemm_profile profile;
    int error = profile_load(cache, device, &profile);
    for (gemm_role role = 0; !error && role < NUM_ROLES; role++)
        if (profile_uses(&profile, role))
            visit(user, role_file(role), profile_options(&profile, role).text);
    return error;
}
