/* Answers queries about a program and its kernels as if the driver had built the program from source. */
#include "cache/load.h"
#include "driver/answers.h"
#include "layer/handles.h"
#include "layer/layer.h"

#include <string.h>

#define BYTES_OF(variable) ((span){(const char *)&(variable), sizeof(variable)})

/* The arguments of a clGet...Info() call. */
typedef struct {
    cl_uint query;
    size_t room;
    void *value;
    size_t *size;
    /* The application's program, for refuse(). It is NULL for clGetProgramInfo(), where Oclgrind does not
     * tell the error callback of too little room. */
    cl_program program;
} question;

cl_int reply(span answer, size_t room, void *value, size_t *size)
{
    if (value && room < answer.size)
        return CL_INVALID_VALUE;
    if (value && answer.size > 0)
        memcpy(value, answer.data, answer.size);
    if (size)
        *size = answer.size;
    return CL_SUCCESS;
}

/* Some drivers report each failed query to the context's error callback. When a query fails in the layer,
 * this makes an invalid one of the driver, so that the callback is called just the same. */
static cl_int refuse(question asked, cl_int error)
{
    if (asked.program)
        below.clGetProgramInfo(asked.program, 0, 0, NULL, &(size_t){0});
    return error;
}

static cl_int answer_with(question asked, span answer)
{
    cl_int error = reply(answer, asked.room, asked.value, asked.size);
    return error ? refuse(asked, error) : CL_SUCCESS;
}

static cl_int answer_with_text(question asked, const char *text)
{
    return answer_with(asked, (span){text, strlen(text) + 1});
}

static cl_int ask_program(cl_program program, question asked)
{
    return below.clGetProgramInfo(program, asked.query, asked.room, asked.value, asked.size);
}

static cl_int add_binary(const substitute *served, cl_device_id device, buffer *out)
{
    const build *whole = &served->build;
    const lookup *each = substitute_lookup(served, device);
    if (each && each->held.value.size == 0)
        return program_binary(whole->program, build_devices(whole), (cl_uint)(each - whole->lookups.items),
                              out);
    if (each)
        cache_hand_out(cache_or_default(NULL), &(load_part){&each->held.entry, each->key, &each->device_info},
                       out);
    return out->failed ? CL_OUT_OF_HOST_MEMORY : CL_SUCCESS;
}

static cl_int answer_binaries(const known_program *program, question asked)
{
    device_id_list devices = {0};
    cl_int error = program_list_devices(program->handle, &devices);
    size_t count = devices.count;
    size_t size = count * (asked.query == CL_PROGRAM_BINARIES ? sizeof(char *) : sizeof(size_t));
    if (!error && asked.value && asked.room < size)
        error = CL_INVALID_VALUE;
    for (size_t i = 0; !error && asked.value && i < count; i++) {
        buffer binary = {0};
        error = add_binary(program->served, devices.items[i], &binary);
        if (asked.query == CL_PROGRAM_BINARY_SIZES)
            ((size_t *)asked.value)[i] = binary.size;
        else
            reply(buffer_span(&binary), binary.size, ((char **)asked.value)[i], NULL);
        buffer_free(&binary);
    }
    if (!error && asked.size)
        *asked.size = size;
    LIST_FREE(devices);
    return error;
}

/* Some drivers count kernels and launches as references to their program. Those are on the substitute, and
 * are added here. */
static cl_int answer_references(const known_program *program, question asked)
{
    cl_uint count = 0;
    cl_uint of_substitute = 1;
    cl_program executable = program_executable(program);
    cl_int error = below.clGetProgramInfo(program->handle, asked.query, sizeof count, &count, NULL);
    if (executable != program->handle)
        below.clGetProgramInfo(executable, asked.query, sizeof of_substitute, &of_substitute, NULL);
    handles_lock();
    count += of_substitute - 1 - program->is_held;
    handles_unlock();
    return error ? error : answer_with(asked, BYTES_OF(count));
}

static cl_int answer_for_program(const known_program *program, question asked)
{
    switch (program->served ? asked.query : 0) {
    case CL_PROGRAM_REFERENCE_COUNT:
        return answer_references(program, asked);
    case CL_PROGRAM_BINARY_SIZES:
    case CL_PROGRAM_BINARIES:
        return answer_binaries(program, asked);
    case 0:
    case CL_PROGRAM_CONTEXT:
    case CL_PROGRAM_NUM_DEVICES:
    case CL_PROGRAM_DEVICES:
    case CL_PROGRAM_SOURCE:
    case CL_PROGRAM_IL:
        return ask_program(program->handle, asked);
    default:
        return ask_program(program_executable(program), asked);
    }
}

static cl_int CL_API_CALL get_program_info(cl_program handle, cl_program_info query, size_t room, void *value,
                                           size_t *size)
{
    /* The library marks its own programs with this call. Release 1.0.0 passes the number as the query, and
     * later releases pass it as the room. */
    if (query == PROGRAM_IS_OURS || (room == PROGRAM_IS_OURS && !value)) {
        program_forget(handle);
        return CL_SUCCESS;
    }
    known_program *program = program_find(handle);
    if (!program)
        return below.clGetProgramInfo(handle, query, room, value, size);
    pthread_rwlock_rdlock(&program->use);
    cl_int error = answer_for_program(program, (question){query, room, value, size, NULL});
    pthread_rwlock_unlock(&program->use);
    return error;
}

/* What was built for a device serves its sub-devices. */
static const lookup *lookup_or_parent(const substitute *served, cl_device_id device)
{
    const lookup *each = NULL;
    while (device && !(each = substitute_lookup(served, device)))
        if (below.clGetDeviceInfo(device, CL_DEVICE_PARENT_DEVICE, sizeof device, &device, NULL))
            break;
    return each;
}

static cl_int answer_for_build(const known_program *program, cl_device_id device, question asked)
{
    const substitute *served = program->served;
    cl_build_status status = CL_BUILD_ERROR;
    if (program->refusal.size > 0 && asked.query == CL_PROGRAM_BUILD_STATUS)
        return answer_with(asked, BYTES_OF(status));
    if (program->refusal.size > 0 && asked.query == CL_PROGRAM_BUILD_LOG)
        return answer_with_text(asked, buffer_text(&program->refusal));
    bool is_its_device =
        served && !below.clGetProgramBuildInfo(program->handle, device, CL_PROGRAM_BUILD_STATUS,
                                               sizeof status, &status, NULL);
    const lookup *each = is_its_device ? lookup_or_parent(served, device) : NULL;
    cl_program_binary_type type = each && served->recipe.kind == RECIPE_COMPILE
                                      ? CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT
                                      : CL_PROGRAM_BINARY_TYPE_EXECUTABLE;
    status = CL_BUILD_SUCCESS;
    if (is_its_device && asked.query == CL_PROGRAM_BUILD_LOG)
        return answer_with_text(asked, each ? buffer_text(&each->log) : "");
    if (each && asked.query == CL_PROGRAM_BUILD_STATUS)
        return answer_with(asked, BYTES_OF(status));
    if (each && asked.query == CL_PROGRAM_BUILD_OPTIONS)
        return answer_with_text(asked, served->options ? served->options : "");
    if (each && asked.query == CL_PROGRAM_BINARY_TYPE)
        return answer_with(asked, BYTES_OF(type));
    return below.clGetProgramBuildInfo(each ? program_executable(program) : program->handle, device,
                                       asked.query, asked.room, asked.value, asked.size);
}

static cl_int CL_API_CALL get_build_info(cl_program handle, cl_device_id device, cl_program_build_info query,
                                         size_t room, void *value, size_t *size)
{
    known_program *program = program_find(handle);
    if (!program)
        return below.clGetProgramBuildInfo(handle, device, query, room, value, size);
    question asked = {query, room, value, size, handle};
    const cl_build_status underway = CL_BUILD_IN_PROGRESS;
    if (query != CL_PROGRAM_BUILD_STATUS)
        pthread_rwlock_rdlock(&program->use);
    else if (pthread_rwlock_tryrdlock(&program->use) != 0)
        return answer_with(asked, BYTES_OF(underway));
    cl_int error = answer_for_build(program, device, asked);
    pthread_rwlock_unlock(&program->use);
    return error;
}

/* Answers a query about a kernel from what its entry stored, and returns false if that has no answer.
 * `device` may be NULL, for any device. */
static bool answer_from_entry(const known_kernel *kernel, cl_device_id device, cl_uint argument,
                              question asked, cl_int *error)
{
    if (!kernel || !kernel->program->served)
        return false;
    const substitute *served = kernel->program->served;
    asked.program = kernel->program->handle;
    const lookup *wanted = lookup_or_parent(served, device);
    known_answer found;
    EACH (each, served->build.lookups) {
        bool fits = each->held.value.size > 0 && (!wanted || digest_equal(each->key, wanted->key));
        if (fits && answers_find(each->held.entry.kernels, buffer_text(&kernel->name), argument, asked.query,
                                 &found)) {
            *error = found.error ? refuse(asked, found.error) : answer_with(asked, found.value);
            return true;
        }
    }
    return false;
}

static cl_int CL_API_CALL get_kernel_info(cl_kernel handle, cl_kernel_info query, size_t room, void *value,
                                          size_t *size)
{
    const known_kernel *kernel = kernel_find(handle);
    question asked = {query, room, value, size, kernel ? kernel->program->handle : NULL};
    cl_int error;
    if (kernel && query == CL_KERNEL_PROGRAM)
        return answer_with(asked, BYTES_OF(kernel->program->handle));
    return query == CL_KERNEL_ATTRIBUTES && answer_from_entry(kernel, NULL, WHOLE_KERNEL, asked, &error)
               ? error
               : below.clGetKernelInfo(handle, query, room, value, size);
}

static cl_int CL_API_CALL get_group_info(cl_kernel handle, cl_device_id device,
                                         cl_kernel_work_group_info query, size_t room, void *value,
                                         size_t *size)
{
    cl_int error = below.clGetKernelWorkGroupInfo(handle, device, query, room, value, size);
    if (!error && query == CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE)
        answer_from_entry(kernel_find(handle), device, WHOLE_KERNEL,
                          (question){query, room, value, size, NULL}, &error);
    return error;
}

static cl_int CL_API_CALL get_argument_info(cl_kernel handle, cl_uint argument, cl_kernel_arg_info query,
                                            size_t room, void *value, size_t *size)
{
    cl_int error;
    bool is_of_argument = query >= CL_KERNEL_ARG_ADDRESS_QUALIFIER && query <= CL_KERNEL_ARG_NAME;
    return is_of_argument && answer_from_entry(kernel_find(handle), NULL, argument,
                                               (question){query, room, value, size, NULL}, &error)
               ? error
               : below.clGetKernelArgInfo(handle, argument, query, room, value, size);
}

void intercept_queries(cl_icd_dispatch *calls)
{
    calls->clGetProgramInfo = get_program_info;
    calls->clGetProgramBuildInfo = get_build_info;
    calls->clGetKernelInfo = get_kernel_info;
    calls->clGetKernelWorkGroupInfo = get_group_info;
    calls->clGetKernelArgInfo = get_argument_info;
}
