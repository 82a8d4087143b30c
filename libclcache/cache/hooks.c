#include "cache/hooks.h"

#include "base/clock.h"
#include "cache/background.h"
#include "cache/journal.h"
#include "cache/shared_lock.h"
#include "driver/library.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

/* Private queries of clGetProgramInfo(), which only the hooks answer. They also work between two copies of
 * the library. With QUERY_LAUNCHED the value is an input: one launch size, as text. */
enum { QUERY_IS_HOOKED = 0x636c6368, QUERY_LAUNCHED };

/* A table with hooks has this number in the slot of clUnloadCompiler(), which is never called through a
 * handle. */
#define TABLE_MARK ((uintptr_t)0x636c6361)

/* A driver's dispatch table with our hooks in it. There is one for each driver, and it is never freed. */
typedef struct hooked_table {
    cl_icd_dispatch calls;
    const cl_icd_dispatch *original;
    struct hooked_table *next;
} hooked_table;

/* Both are guarded by the shared lock. `programs` is a tsearch() tree of loaded_program records. */
static hooked_table *tables;
static void *programs;

static const cl_icd_dispatch **table_of(void *handle)
{
    return (const cl_icd_dispatch **)handle;
}

static const cl_icd_dispatch *driver_of(void *handle)
{
    return ((const hooked_table *)*table_of(handle))->original;
}

static int by_handle(const void *a, const void *b)
{
    uintptr_t first = (uintptr_t)((const loaded_program *)a)->handle;
    uintptr_t second = (uintptr_t)((const loaded_program *)b)->handle;
    return (first > second) - (first < second);
}

static loaded_program *find_locked(cl_program handle)
{
    loaded_program **found = tfind(&(loaded_program){.handle = handle}, &programs, by_handle);
    return found ? *found : NULL;
}

static loaded_program *find(cl_program handle)
{
    shared_lock();
    loaded_program *self = find_locked(handle);
    shared_unlock();
    return self;
}

static loaded_program *add_reference(cl_program handle)
{
    shared_lock();
    loaded_program *self = find_locked(handle);
    if (self)
        self->references++;
    shared_unlock();
    return self;
}

/* With the last reference, takes the record out of the tree and returns it. Otherwise returns NULL. */
static loaded_program *drop_reference(cl_program handle)
{
    shared_lock();
    loaded_program *self = find_locked(handle);
    bool was_last = self && --self->references == 0;
    if (was_last)
        tdelete(self, &programs, by_handle);
    shared_unlock();
    return was_last ? self : NULL;
}

static cl_int CL_API_CALL retain_program(cl_program handle)
{
    add_reference(handle);
    return driver_of(handle)->clRetainProgram(handle);
}

static cl_int CL_API_CALL release_program(cl_program handle)
{
    loaded_free(drop_reference(handle));
    return driver_of(handle)->clReleaseProgram(handle);
}

static cl_program program_of(cl_kernel kernel)
{
    cl_program program = NULL;
    driver_of(kernel)->clGetKernelInfo(kernel, CL_KERNEL_PROGRAM, sizeof program, &program, NULL);
    return program;
}

/* Writes a sealed kernel's code to the driver's folder again, if another process has removed it. */
static void restore_code(const loaded_program *self, cl_kernel kernel)
{
    char name[1024] = "";
    if (self &&
        driver_of(kernel)->clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL) ==
            CL_SUCCESS &&
        !table_get(&self->lacking, span_of(name), NULL))
        loaded_restore(self, name);
}

/* Puts the hooks on a new kernel. The kernel holds a reference to its program's record, because an
 * application may release a program while its kernels are in use. */
static cl_kernel adopt_kernel(cl_program handle, cl_kernel kernel)
{
    const loaded_program *self = kernel ? add_reference(handle) : NULL;
    if (self) {
        *table_of(kernel) = *table_of(handle);
        restore_code(self, kernel);
    }
    return kernel;
}

/* A launch is dispatched through its queue's table, which has no hooks, so this is our last chance to restore
 * the kernel's code. To stay cheap, it checks each kernel at most once in about 16 ms. */
static cl_int CL_API_CALL set_argument(cl_kernel kernel, cl_uint index, size_t size, const void *value)
{
    static _Atomic uint64_t checked[256];
    uint64_t hash = (uintptr_t)kernel * UINT64_C(0x9E3779B97F4A7C15);
    uint64_t stamp = hash + (clock_read(CLOCK_MONOTONIC_COARSE) >> 24);
    if (atomic_load_explicit(&checked[hash >> 56], memory_order_relaxed) != stamp) {
        atomic_store_explicit(&checked[hash >> 56], stamp, memory_order_relaxed);
        restore_code(find(program_of(kernel)), kernel);
    }
    return driver_of(kernel)->clSetKernelArg(kernel, index, size, value);
}

static cl_int CL_API_CALL retain_kernel(cl_kernel kernel)
{
    add_reference(program_of(kernel));
    return driver_of(kernel)->clRetainKernel(kernel);
}

static cl_int CL_API_CALL release_kernel(cl_kernel kernel)
{
    loaded_free(drop_reference(program_of(kernel)));
    return driver_of(kernel)->clReleaseKernel(kernel);
}

static cl_kernel CL_API_CALL clone_kernel(cl_kernel kernel, cl_int *error)
{
    return adopt_kernel(program_of(kernel), driver_of(kernel)->clCloneKernel(kernel, error));
}

static cl_int answer_binaries(const loaded_program *self, cl_program_info query, size_t room, void *value,
                              size_t *size)
{
    size_t count = self->parts.count;
    size_t needed = count * (query == CL_PROGRAM_BINARIES ? sizeof(char *) : sizeof(size_t));
    cl_int error = value && room < needed ? CL_INVALID_VALUE : CL_SUCCESS;
    for (size_t i = 0; !error && value && i < count; i++) {
        const loaded_part *part = self->parts.items + i;
        buffer binary = {0};
        if (!loaded_hand_out(self->cache, &(load_part){&part->held.entry, part->key, &part->device_info},
                             &binary) ||
            binary.failed)
            error = CL_OUT_OF_HOST_MEMORY;
        else if (query == CL_PROGRAM_BINARY_SIZES)
            ((size_t *)value)[i] = binary.size;
        else if (((char **)value)[i])
            memcpy(((char **)value)[i], binary.data, binary.size);
        buffer_free(&binary);
    }
    if (!error && size)
        *size = needed;
    return error;
}

static void see_launch(const loaded_program *self, span line)
{
    launch_size launched;
    if (!self->cache || !launch_sizes_next(&line, &launched))
        return;
    EACH (part, self->parts)
        if (journal_note_launch(part->key, launched) && part->form == CODE_SEALED)
            background_specialize(self->cache, part->key, part->device_info.id, &part->held.entry, launched);
}

static cl_int CL_API_CALL get_program_info(cl_program handle, cl_program_info query, size_t room, void *value,
                                           size_t *size)
{
    bool is_of_binaries = query == CL_PROGRAM_BINARY_SIZES || query == CL_PROGRAM_BINARIES;
    if (!is_of_binaries && query != QUERY_LAUNCHED && query != QUERY_IS_HOOKED)
        return driver_of(handle)->clGetProgramInfo(handle, query, room, value, size);
    const loaded_program *self = find(handle);
    if (!self)
        return CL_INVALID_PROGRAM;
    if (query == QUERY_LAUNCHED)
        see_launch(self, (span){value, room});
    return is_of_binaries ? answer_binaries(self, query, room, value, size) : CL_SUCCESS;
}

static cl_kernel CL_API_CALL create_kernel(cl_program handle, const char *name, cl_int *error)
{
    loaded_program *self = find(handle);
    cl_program owner = self && name ? loaded_program_for(self, name) : handle;
    if (owner)
        return adopt_kernel(owner, driver_of(handle)->clCreateKernel(owner, name, error));
    if (error)
        *error = CL_INVALID_KERNEL_NAME;
    return NULL;
}

/* Replaces each kernel that has no code with one from the program's open copy. In strict mode the driver has
 * not created any such kernel. */
static cl_int CL_API_CALL create_kernels(cl_program handle, cl_uint room, cl_kernel *kernels, cl_uint *count)
{
    const cl_icd_dispatch *calls = driver_of(handle);
    cl_uint own_count = 0;
    count = count || !kernels ? count : &own_count;
    cl_int error = calls->clCreateKernelsInProgram(handle, room, kernels, count);
    loaded_program *self = error || !kernels ? NULL : find(handle);
    cl_uint created = self ? *count : 0;
    for (cl_uint i = 0; i < created; i++)
        adopt_kernel(handle, kernels[i]);
    for (cl_uint i = 0; !error && i < created; i++) {
        buffer name = {0};
        kernel_name(kernels[i], &name);
        if (loaded_program_for(self, buffer_text(&name)) != handle) {
            release_kernel(kernels[i]);
            kernels[i] = create_kernel(handle, buffer_text(&name), &error);
        }
        buffer_free(&name);
    }
    for (cl_uint i = 0; error && i < created; i++)
        if (kernels[i])
            (*table_of(kernels[i]))->clReleaseKernel(kernels[i]);
    return error;
}

static hooked_table *table_for(const cl_icd_dispatch *original)
{
    for (hooked_table *each = tables; each; each = each->next)
        if (each->original == original)
            return each;
    hooked_table *added = calloc(1, sizeof *added);
    if (!added)
        return NULL;
    memcpy(&added->calls, original, DRIVER_NUM_CALLS * sizeof(void *));
    /* Version 2 of cl_khr_icd puts a tag in these two slots, which tells the loader to use a table of its
     * own. Overwriting the tag keeps the calls coming through this one. */
    added->calls.clGetPlatformIDs = NULL;
    memcpy((void *)&added->calls.clUnloadCompiler, &(uintptr_t){TABLE_MARK}, sizeof(uintptr_t));
    added->calls.clRetainProgram = retain_program;
    added->calls.clReleaseProgram = release_program;
    added->calls.clRetainKernel = retain_kernel;
    added->calls.clReleaseKernel = release_kernel;
    added->calls.clSetKernelArg = set_argument;
    added->calls.clCloneKernel = clone_kernel;
    added->calls.clGetProgramInfo = get_program_info;
    added->calls.clCreateKernel = create_kernel;
    added->calls.clCreateKernelsInProgram = create_kernels;
    added->original = original;
    added->next = tables;
    return tables = added;
}

bool hooks_attach(loaded_program *loaded)
{
    cl_program handle = loaded->handle;
    const cl_icd_dispatch *original = *table_of(handle);
    shared_lock();
    const hooked_table *hooked = table_for(original);
    loaded_program **slot = hooked ? tsearch(loaded, &programs, by_handle) : NULL;
    /* A record with the same handle is left from a program whose release did not go through the hooks. */
    if (slot)
        *slot = loaded;
    shared_unlock();
    if (!slot)
        return false;
    *table_of(handle) = &hooked->calls;
    if (clGetProgramInfo(handle, QUERY_IS_HOOKED, 0, NULL, NULL) == CL_SUCCESS)
        return true;
    drop_reference(handle);
    *table_of(handle) = original;
    return false;
}

bool hooks_are_on(cl_program program)
{
    uintptr_t mark = 0;
    memcpy(&mark, (const void *)&(*table_of(program))->clUnloadCompiler, sizeof mark);
    return mark == TABLE_MARK;
}

void hooks_report_launch(cl_program program, launch_size launched)
{
    buffer line = {0};
    launch_sizes_add(&line, launched);
    (*table_of(program))->clGetProgramInfo(program, QUERY_LAUNCHED, line.size, line.data, NULL);
    buffer_free(&line);
}
