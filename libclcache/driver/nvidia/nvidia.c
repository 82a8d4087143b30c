/* Completes the binaries of NVIDIA's driver. The driver's own binary is PTX, which it compiles again at every
 * load. But clCreateProgramWithBinary also takes a cubin, which is machine code, although no document says
 * so. The driver leaves the cubin in its own cache, in a file that holds the PTX and then the ELF image, and
 * we take it from there. */
#include "base/file.h"
#include "driver/image.h"
#include "driver/nvidia/ptx.h"
#include "driver/program.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_CACHE_FILE ((size_t)2 << 30)

typedef struct {
    span ptx;
    buffer cubin;
} cubin_search;

/* Looks for the cubin in a file or folder of the driver's cache. Each file is removed once it has been read,
 * so that a worker's later searches do not grow longer. */
static void search_item(void *user, const char *path, const char *name)
{
    cubin_search *self = user;
    buffer content = {0};
    if (strcmp(name, "index") == 0 || folder_each(path, search_item, user) == 0 ||
        file_read(path, MAX_CACHE_FILE, &content)) {
        buffer_free(&content);
        return;
    }
    const char *ptx =
        content.data ? memmem(content.data, content.size, self->ptx.data, self->ptx.size) : NULL;
    span rest =
        ptx ? span_from(buffer_span(&content), (size_t)(ptx - content.data) + self->ptx.size) : span_of("");
    const char *image = memmem(rest.data, rest.size, "\177ELF", 4);
    if (image && self->cubin.size == 0)
        buffer_add(&self->cubin, image, elf_image_size(span_from(rest, (size_t)(image - rest.data))));
    buffer_free(&content);
    unlink(path);
}

/* What an application can ask about a kernel in order to plan its launches. The cubin must give the same
 * answers as the source. */
typedef struct {
    cl_uint arguments;
    size_t group_size;
    size_t required[3];
    cl_ulong local_memory;
    cl_ulong private_memory;
} kernel_limits;

static bool query_kernel(cl_program program, const char *name, cl_device_id device, kernel_limits *out)
{
    cl_kernel kernel = clCreateKernel(program, name, NULL);
    if (!kernel)
        return false;
    clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof out->arguments, &out->arguments, NULL);
    clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_WORK_GROUP_SIZE, sizeof out->group_size,
                             &out->group_size, NULL);
    clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE, sizeof out->required,
                             out->required, NULL);
    clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_LOCAL_MEM_SIZE, sizeof out->local_memory,
                             &out->local_memory, NULL);
    clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_PRIVATE_MEM_SIZE, sizeof out->private_memory,
                             &out->private_memory, NULL);
    clReleaseKernel(kernel);
    return true;
}

static bool kernels_agree(completion_job *job, cl_program loaded)
{
    buffer names = {0};
    cl_device_id device = job->device->id;
    bool agree = !program_list_kernels(job->program, job->device->driver, buffer_span(&job->binary), &names);
    char *rest = names.data;
    for (const char *name; agree && (name = strsep(&rest, ";")) && *name;) {
        kernel_limits a = {0};
        kernel_limits b = {0};
        if (!query_kernel(job->program, name, device, &a) || !query_kernel(loaded, name, device, &b) ||
            a.arguments != b.arguments || a.group_size != b.group_size ||
            memcmp(a.required, b.required, sizeof a.required) != 0 || a.local_memory != b.local_memory ||
            a.private_memory != b.private_memory)
            agree = because(&job->note,
                            "the kernel %s has other limits in the cubin than when it is built from source",
                            name);
    }
    buffer_free(&names);
    return agree;
}

static bool check_cubin(completion_job *job, span cubin)
{
    cl_program loaded;
    if (cubin.size == 0)
        return because(&job->note, "the driver's cache held no cubin");
    if (program_load(device_alone(job->context, job->device), &cubin, job->options, &loaded))
        return because(&job->note, "the driver refused its own cubin");
    bool sound = kernels_agree(job, loaded);
    clReleaseProgram(loaded);
    return sound;
}

static completion_result find_cubin(completion_job *job)
{
    cubin_search found = {.ptx = span_of(buffer_text(&job->binary))};
    const char *folder = getenv("CUDA_CACHE_PATH");
    if (folder && span_contains(found.ptx, ".target"))
        folder_each(folder, search_item, &found);
    if (found.cubin.failed || !check_cubin(job, buffer_span(&found.cubin))) {
        buffer_free(&found.cubin);
        return COMPLETION_DRIVERS_OWN;
    }
    job->fallback = job->binary;
    job->binary = found.cubin;
    return COMPLETION_MACHINE_CODE;
}

/* If the PTX has a faster form for sm_90a (see driver/nvidia/ptx.h) and the driver accepts that, the cubin is
 * made from that form. */
static completion_result complete_binary(completion_job *job)
{
    buffer faster = {0};
    cl_program original = job->program;
    cl_program loaded;
    if (!ptx_for_sm_90a(span_of(buffer_text(&job->binary)), &faster) ||
        program_load(device_alone(job->context, job->device), &(span){faster.data, faster.size}, job->options,
                     &loaded)) {
        buffer_free(&faster);
        return find_cubin(job);
    }
    buffer_free(&job->binary);
    job->binary = faster;
    job->program = loaded;
    completion_result result = find_cubin(job);
    job->program = original;
    clReleaseProgram(loaded);
    return result;
}

/* ---- Saving the kernels that the driver compiles for its first context, when its cache is empty ---- */

typedef struct {
    size_t folder_size;
    buffer *saved;
} start_saver;

static void save_item(void *user, const char *path, const char *name)
{
    (void)name;
    const start_saver *self = user;
    buffer content = {0};
    if (folder_each(path, save_item, user) != 0 && file_read(path, CLCACHE_MAX_SETTING_SIZE, &content) == 0) {
        put_span(self->saved, span_of(path + self->folder_size));
        put_span(self->saved, buffer_span(&content));
    }
    buffer_free(&content);
}

static void save_start(buffer *saved)
{
    const char *folder = getenv("CUDA_CACHE_PATH");
    if (folder)
        folder_each(folder, save_item, &(start_saver){strlen(folder), saved});
}

/* Each file's name depends on its input and on the driver's build, so these are exactly the files that the
 * driver would write itself. An existing index is left alone. */
static void restore_start(span saved)
{
    const char *chosen = secure_getenv("CUDA_CACHE_PATH");
    const char *home = secure_getenv("HOME");
    for (reader in = {saved, false}; (chosen || home) && in.rest.size > 0;) {
        span name = take_span(&in);
        span content = take_span(&in);
        if (in.overrun || span_contains(name, ".."))
            return;
        buffer path = {0};
        buffer_format(&path, "%s%s%.*s", chosen ? chosen : home, chosen ? "" : "/.nv/ComputeCache",
                      SPAN_ARGS(name));
        if (!path.failed && (!span_is(name, "/index") || access(buffer_text(&path), F_OK) != 0))
            file_ensure(buffer_text(&path), content);
        buffer_free(&path);
    }
}

static const char *why_compiles(span binary)
{
    enum { HEAD_SIZE = 1024 };
    span head = {binary.data, binary.size < HEAD_SIZE ? binary.size : HEAD_SIZE};
    return span_starts_with(head, "//") && span_contains(head, "\n.target sm_")
               ? "it is PTX, which NVIDIA's driver compiles at each load"
               : NULL;
}

const driver nvidia_driver = {
    .worker_settings =
        (const driver_setting[]){
            {"CUDA_CACHE_PATH", ""}, {"CUDA_CACHE_DISABLE", NULL}, {"CUDA_CACHE_MAXSIZE", "4294967296"}, {0}},
    .source_alias = "<kernel>",
    .keeps_argument_info = true,
    .save_start = save_start,
    .restore_start = restore_start,
    .why_compiles = why_compiles,
    /* Driver 580 corrupts its heap when it counts kernels of which one has a name of 300 characters. */
    .next_kernel = ptx_next_kernel,
    .complete = complete_binary,
};
