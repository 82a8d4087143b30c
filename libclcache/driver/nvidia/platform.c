#include "driver/nvidia/platform.h"

#include "driver/nvidia/compiler.h"
#include "driver/nvidia/ptx.h"
#include "driver/program.h"

#include <CL/cl_ext.h>
#include <CL/cl_icd.h>
#include <stdlib.h>
#include <string.h>

/* The extensions of a real device that matter to a kernel. The compiler defines the same macros for every
 * GPU. */
#define EXTENSIONS                                                                                           \
    "cl_khr_global_int32_base_atomics cl_khr_global_int32_extended_atomics cl_khr_local_int32_base_atomics " \
    "cl_khr_local_int32_extended_atomics cl_khr_int64_base_atomics cl_khr_int64_extended_atomics "           \
    "cl_khr_fp64 "                                                                                           \
    "cl_khr_3d_image_writes cl_khr_byte_addressable_store cl_khr_icd cl_nv_compiler_options "                \
    "cl_nv_device_attribute_query cl_nv_pragma_unroll cl_nv_copy_opts cl_nv_create_buffer"

typedef struct {
    const cl_icd_dispatch *calls;
    size_t references;
    buffer source;
    buffer log;
    buffer binary; /* bitcode for an object or a library, and else PTX */
    buffer cubin;
} nvidia_program;

/* The platform, its device and its context are this one object. */
static struct {
    const cl_icd_dispatch *calls;
    unsigned capability;
} self;

static nvidia_program *program_of(cl_program handle)
{
    return (nvidia_program *)(void *)handle;
}

static cl_int answer(const void *data, size_t data_size, size_t room, void *value, size_t *size)
{
    if (value && room < data_size)
        return CL_INVALID_VALUE;
    if (value)
        memcpy(value, data, data_size);
    if (size)
        *size = data_size;
    return CL_SUCCESS;
}

#define ANSWER(type, content) answer(&(type){content}, sizeof(type), room, value, size)
#define ANSWER_TEXT(text) answer(text, strlen(text) + 1, room, value, size)

static cl_int CL_API_CALL get_platform_info(cl_platform_id platform, cl_uint query, size_t room, void *value,
                                            size_t *size)
{
    (void)platform;
    (void)query;
    return ANSWER_TEXT("NVIDIA");
}

static cl_int CL_API_CALL get_device_ids(cl_platform_id platform, cl_device_type type, cl_uint room,
                                         cl_device_id *ids, cl_uint *count)
{
    (void)type;
    if (room > 0)
        *ids = (cl_device_id)(void *)platform;
    *count = 1;
    return CL_SUCCESS;
}

static cl_int CL_API_CALL get_device_info(cl_device_id device, cl_uint query, size_t room, void *value,
                                          size_t *size)
{
    static const cl_name_version features[] = {{.name = "__opencl_c_fp64"},
                                               {.name = "__opencl_c_images"},
                                               {.name = "__opencl_c_int64"},
                                               {.name = "__opencl_c_3d_image_writes"}};
    switch (query) {
    case CL_DEVICE_TYPE:
        return ANSWER(cl_device_type, CL_DEVICE_TYPE_GPU);
    case CL_DEVICE_PLATFORM:
        return ANSWER(void *, device);
    case CL_DEVICE_IMAGE_SUPPORT:
        return ANSWER(cl_bool, CL_TRUE);
    case CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV:
        return ANSWER(cl_uint, self.capability / 10);
    case CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV:
        return ANSWER(cl_uint, self.capability % 10);
    case CL_DEVICE_OPENCL_C_FEATURES:
        return answer(features, sizeof features, room, value, size);
    case CL_DEVICE_EXTENSIONS:
        return ANSWER_TEXT(EXTENSIONS);
    case CL_DEVICE_VERSION:
        return ANSWER_TEXT("OpenCL 3.0 CUDA");
    case CL_DEVICE_NAME:
    case CL_DEVICE_VENDOR:
    case CL_DEVICE_OPENCL_C_VERSION:
    case CL_DRIVER_VERSION:
        return ANSWER_TEXT("NVIDIA");
    default:
        return CL_INVALID_VALUE;
    }
}

static cl_context CL_API_CALL create_context(
    const cl_context_properties *properties, cl_uint count, const cl_device_id *ids,
    void(CL_CALLBACK *notify)(const char *, const void *, size_t, void *), void *user, cl_int *error)
{
    (void)properties, (void)count, (void)notify, (void)user;
    *error = CL_SUCCESS;
    return (cl_context)(void *)*ids;
}

static cl_program CL_API_CALL create_program(cl_context context, cl_uint count, const char **texts,
                                             const size_t *sizes, cl_int *error)
{
    (void)context;
    nvidia_program *made = malloc(sizeof *made);
    *error = made ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY;
    if (made)
        *made = (nvidia_program){self.calls, .references = 1};
    for (cl_uint i = 0; made && i < count; i++)
        buffer_add(&made->source, texts[i], sizes[i]);
    return (cl_program)(void *)made;
}

static cl_int CL_API_CALL retain_program(cl_program handle)
{
    program_of(handle)->references++;
    return CL_SUCCESS;
}

static cl_int CL_API_CALL release_program(cl_program handle)
{
    nvidia_program *program = program_of(handle);
    if (--program->references == 0) {
        buffer_free(&program->source);
        buffer_free(&program->log);
        buffer_free(&program->binary);
        buffer_free(&program->cubin);
        free(program);
    }
    return CL_SUCCESS;
}

/* Turns the program's bitcode into PTX and a cubin. PTX that has a faster form for sm_90a is replaced by
 * that, if the assembler takes it. */
static bool make_executable(nvidia_program *program, const char *options, bool is_linked)
{
    buffer ptx = {0};
    buffer faster = {0};
    bool done =
        nvidia_compile_bitcode(self.capability, buffer_span(&program->binary), options, &ptx, &program->log);
    size_t log_size = program->log.size;
    bool is_faster = done && ptx_for_sm_90a(buffer_span(&ptx), &faster) &&
                     nvidia_assemble(self.capability, buffer_span(&faster), options, is_linked,
                                     &program->cubin, &program->log);
    if (done && !is_faster) {
        buffer_truncate(&program->log, log_size);
        done = nvidia_assemble(self.capability, buffer_span(&ptx), options, is_linked, &program->cubin,
                               &program->log);
    }
    buffer_truncate(&program->binary, 0);
    buffer_add_span(&program->binary, buffer_span(is_faster ? &faster : &ptx));
    buffer_add(&program->binary, "", 1);
    buffer_free(&ptx);
    buffer_free(&faster);
    return done && !program->binary.failed;
}

/* Turns the program's source into bitcode. `options` gets the given ones together with the driver's own. */
static bool make_bitcode(nvidia_program *program, const char *given, const nvidia_header_list *headers,
                         buffer *options)
{
    nvidia_add_options(self.capability, given, options);
    return !options->failed && !program->source.failed &&
           nvidia_compile_source(self.capability, buffer_text(&program->source), options->data, headers,
                                 &program->binary, &program->log);
}

static cl_int CL_API_CALL build_program(cl_program handle, cl_uint count, const cl_device_id *ids,
                                        const char *options, build_callback notify, void *user)
{
    (void)count, (void)ids, (void)notify, (void)user;
    nvidia_program *program = program_of(handle);
    buffer all_options = {0};
    bool done = make_bitcode(program, options, NULL, &all_options) &&
                make_executable(program, all_options.data, false);
    buffer_free(&all_options);
    return done ? CL_SUCCESS : CL_BUILD_PROGRAM_FAILURE;
}

static cl_int CL_API_CALL compile_program(cl_program handle, cl_uint count, const cl_device_id *ids,
                                          const char *options, cl_uint num_headers, const cl_program *texts,
                                          const char **names, build_callback notify, void *user)
{
    (void)count, (void)ids, (void)notify, (void)user;
    nvidia_header_list headers = {0};
    for (cl_uint i = 0; i < num_headers; i++)
        APPEND(headers, (nvidia_header){names[i], buffer_text(&program_of(texts[i])->source)});
    buffer all_options = {0};
    bool done = !headers.failed && make_bitcode(program_of(handle), options, &headers, &all_options);
    buffer_free(&all_options);
    LIST_FREE(headers);
    return done ? CL_SUCCESS : CL_COMPILE_PROGRAM_FAILURE;
}

static cl_program CL_API_CALL link_program(cl_context context, cl_uint count, const cl_device_id *ids,
                                           const char *options, cl_uint num_inputs, const cl_program *inputs,
                                           build_callback notify, void *user, cl_int *error)
{
    (void)count, (void)ids, (void)notify, (void)user;
    cl_program handle = create_program(context, 0, NULL, NULL, error);
    nvidia_program *program = program_of(handle);
    span_list modules = {0};
    for (cl_uint i = 0; i < num_inputs; i++) {
        span bitcode = buffer_span(&program_of(inputs[i])->binary);
        APPEND(modules, bitcode);
    }
    bool is_library = options && strstr(options, "-create-library");
    if (program && (modules.failed || !nvidia_link_bitcode(&modules, &program->binary, &program->log) ||
                    (!is_library && !make_executable(program, options, true))))
        *error = CL_LINK_PROGRAM_FAILURE;
    LIST_FREE(modules);
    return handle;
}

static cl_int CL_API_CALL get_build_info(cl_program handle, cl_device_id device, cl_uint query, size_t room,
                                         void *value, size_t *size)
{
    (void)device;
    return query == CL_PROGRAM_BUILD_LOG ? ANSWER_TEXT(buffer_text(&program_of(handle)->log))
                                         : CL_INVALID_VALUE;
}

/* Lists up to `room` kernels, and returns how many there are in all. A kernel's handle is simply a pointer to
 * its name in the PTX. */
static cl_uint list_kernels(const nvidia_program *program, cl_uint room, cl_kernel *kernels)
{
    cl_uint count = 0;
    span rest = program->cubin.size > 0 ? buffer_span(&program->binary) : span_of("");
    for (span name; ptx_next_kernel(&rest, &name);)
        if (count++ < room)
            kernels[count - 1] = (cl_kernel)(void *)name.data;
    return count;
}

static cl_int CL_API_CALL create_kernels(cl_program handle, cl_uint room, cl_kernel *kernels, cl_uint *count)
{
    cl_uint found = list_kernels(program_of(handle), room, kernels);
    if (count)
        *count = found;
    return CL_SUCCESS;
}

static cl_int CL_API_CALL get_kernel_info(cl_kernel kernel, cl_uint query, size_t room, void *value,
                                          size_t *size)
{
    const char *start = (const char *)kernel;
    buffer name = {0};
    buffer_add(&name, start, strcspn(start, "( \n"));
    cl_int error = query == CL_KERNEL_FUNCTION_NAME ? ANSWER_TEXT(buffer_text(&name)) : CL_INVALID_VALUE;
    buffer_free(&name);
    return error;
}

static cl_int CL_API_CALL release_kernel(cl_kernel kernel)
{
    (void)kernel;
    return CL_SUCCESS;
}

static cl_int CL_API_CALL get_program_info(cl_program handle, cl_uint query, size_t room, void *value,
                                           size_t *size)
{
    const nvidia_program *program = program_of(handle);
    if (query == CL_PROGRAM_DEVICES)
        return ANSWER(void *, &self);
    if (query == CL_PROGRAM_BINARY_SIZES)
        return ANSWER(size_t, program->binary.size);
    if (query == CL_PROGRAM_BINARIES)
        return answer(program->binary.data, program->binary.size, SIZE_MAX, *(char **)value, NULL);
    return query == CL_PROGRAM_NUM_KERNELS ? ANSWER(size_t, list_kernels(program, 0, NULL))
                                           : CL_INVALID_VALUE;
}

/* This always fails. It is called in order to query a kernel, and only a real device could answer. */
static cl_kernel CL_API_CALL create_kernel(cl_program handle, const char *name, cl_int *error)
{
    (void)handle, (void)name;
    if (error)
        *error = CL_INVALID_OPERATION;
    return NULL;
}

cl_platform_id nvidia_platform_open(unsigned capability, reason *why)
{
    static const cl_icd_dispatch calls = {
        .clGetPlatformInfo = get_platform_info,
        .clGetDeviceIDs = get_device_ids,
        .clGetDeviceInfo = get_device_info,
        .clCreateContext = create_context,
        .clCreateProgramWithSource = create_program,
        .clRetainProgram = retain_program,
        .clReleaseProgram = release_program,
        .clBuildProgram = build_program,
        .clCompileProgram = compile_program,
        .clLinkProgram = link_program,
        .clGetProgramBuildInfo = get_build_info,
        .clGetProgramInfo = get_program_info,
        .clCreateKernel = create_kernel,
        .clCreateKernelsInProgram = create_kernels,
        .clGetKernelInfo = get_kernel_info,
        .clReleaseKernel = release_kernel,
    };
    self.calls = &calls;
    self.capability = capability;
    return nvidia_compiler_load(capability, why) ? (cl_platform_id)(void *)&self : NULL;
}

completion_result nvidia_platform_complete(completion_job *job)
{
    const buffer *cubin = &program_of(job->program)->cubin;
    if (cubin->size == 0)
        return COMPLETION_DRIVERS_OWN;
    job->fallback = job->binary;
    job->binary = (buffer){0};
    return buffer_add(&job->binary, cubin->data, cubin->size) ? COMPLETION_MACHINE_CODE : COMPLETION_FAILED;
}
