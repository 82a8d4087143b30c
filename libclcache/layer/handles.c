#include "layer/handles.h"

#include "layer/layer.h"
#include "recipe/text.h"

#include <search.h>
#include <stdlib.h>

/* This guards the two tsearch() trees of records. It is never held across a call to a driver. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *programs;
static void *kernels;
atomic_size_t kernels_created;

void handles_lock(void)
{
    pthread_mutex_lock(&lock);
}

void handles_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

/* Both kinds of record start with their handle. */
static int by_handle(const void *a, const void *b)
{
    uintptr_t first = (uintptr_t)(*(void *const *)a);
    uintptr_t second = (uintptr_t)(*(void *const *)b);
    return (first > second) - (first < second);
}

static void *find_locked(void *const *tree, void *handle)
{
    void **found = tfind(&handle, tree, by_handle);
    return found ? *found : NULL;
}

static void *find(void *const *tree, void *handle)
{
    handles_lock();
    void *record = find_locked(tree, handle);
    handles_unlock();
    return record;
}

/* A record with the same handle is left from a driver that has been unloaded, and is replaced. */
static bool insert_locked(void **tree, void *record)
{
    void **slot = tsearch(record, tree, by_handle);
    if (slot)
        *slot = record;
    return slot != NULL;
}

known_program *program_find(cl_program handle)
{
    return find(&programs, handle);
}

known_kernel *kernel_find(cl_kernel handle)
{
    return find(&kernels, handle);
}

cl_program program_executable(const known_program *self)
{
    return self->served && self->served->recipe.kind != RECIPE_COMPILE ? self->served->build.program
                                                                       : self->handle;
}

typedef struct {
    cl_context context;
    cl_uint count;
} substitute_count;

static void count_substitute(const void *slot, VISIT visit, void *user)
{
    known_program *program = *(known_program *const *)slot;
    substitute_count *self = user;
    /* A program that is being built is passed over, since waiting for it here could deadlock. */
    if ((visit != postorder && visit != leaf) || pthread_rwlock_tryrdlock(&program->use) != 0)
        return;
    const build *whole = program->served ? &program->served->build : NULL;
    self->count +=
        whole && whole->context == self->context && whole->program && whole->program != program->handle;
    pthread_rwlock_unlock(&program->use);
}

cl_uint substitutes_count(cl_context context)
{
    substitute_count found = {context, 0};
    handles_lock();
    twalk_r(programs, count_substitute, &found);
    handles_unlock();
    return found.count;
}

static void program_free(known_program *self)
{
    if (!self)
        return;
    /* The result of a link is its own substitute, and the application's to release. */
    if (self->served && self->served->build.program == self->handle)
        self->served->build.program = NULL;
    substitute_free(self->served);
    if (self->is_held)
        below.clReleaseProgram(self->handle);
    pthread_rwlock_destroy(&self->use);
    buffer_free(&self->source);
    buffer_free(&self->refusal);
    free(self);
}

known_program *program_track(cl_program handle, buffer source)
{
    known_program *added = source.failed ? NULL : malloc(sizeof *added);
    if (!added) {
        buffer_free(&source);
        return NULL;
    }
    *added = (known_program){handle, source, .references = 1};
    pthread_rwlock_init(&added->use, NULL);
    handles_lock();
    bool inserted = insert_locked(&programs, added);
    handles_unlock();
    if (inserted)
        return added;
    program_free(added);
    return NULL;
}

/* Returns the program when nothing refers to it any more, for the caller to free outside the lock. */
static known_program *take_if_unused(known_program *self)
{
    if (!self || self->references > 0 || self->kernels > 0)
        return NULL;
    tdelete(self, &programs, by_handle);
    return self;
}

void program_forget(cl_program handle)
{
    handles_lock();
    known_program *program = find_locked(&programs, handle);
    if (program)
        program->references = 0;
    program = take_if_unused(program);
    handles_unlock();
    program_free(program);
}

static cl_program CL_API_CALL create_with_source(cl_context context, cl_uint count, const char **texts,
                                                 const size_t *sizes, cl_int *error)
{
    cl_program handle = below.clCreateProgramWithSource(context, count, texts, sizes, error);
    if (!handle)
        return NULL;
    buffer source = {0};
    for (cl_uint i = 0; i < count; i++)
        buffer_add_span(&source, sizes && sizes[i] ? (span){texts[i], sizes[i]} : span_of(texts[i]));
    /* Text that starts like SPIR-V gets no record: the cache would build it as SPIR-V, where the driver
     * rejects it. */
    source.failed |= text_is_spirv(buffer_span(&source));
    program_track(handle, source);
    return handle;
}

static cl_program CL_API_CALL create_with_il(cl_context context, const void *module, size_t size,
                                             cl_int *error)
{
    cl_program handle = below.clCreateProgramWithIL(context, module, size, error);
    if (handle && text_is_spirv((span){module, size})) {
        buffer source = {0};
        buffer_add(&source, module, size);
        program_track(handle, source);
    }
    return handle;
}

cl_int CL_API_CALL program_set_constant(cl_program handle, cl_uint id, size_t size, const void *value)
{
    cl_int error = below.clSetProgramSpecializationConstant(handle, id, size, value);
    known_program *program = error ? NULL : program_find(handle);
    if (program)
        program->has_constants = true;
    return error;
}

static cl_int CL_API_CALL retain_program(cl_program handle)
{
    handles_lock();
    known_program *program = find_locked(&programs, handle);
    if (program)
        program->references++;
    handles_unlock();
    return below.clRetainProgram(handle);
}

/* The record is removed before the handle is released, because the driver may at once give the same address
 * to another thread. */
static cl_int CL_API_CALL release_program(cl_program handle)
{
    handles_lock();
    known_program *program = find_locked(&programs, handle);
    bool is_last = program && program->references > 0 && --program->references == 0;
    /* A kernel keeps its program alive, but these kernels belong to the substitute. The application can still
     * get its own program from them, so we keep its last reference. */
    bool keep = is_last && program->kernels > 0 && !program->is_held && program_executable(program) != handle;
    if (keep)
        program->is_held = true;
    program = take_if_unused(program);
    handles_unlock();
    program_free(program);
    return keep ? CL_SUCCESS : below.clReleaseProgram(handle);
}

static void kernel_free(known_kernel *self)
{
    if (self)
        buffer_free(&self->name);
    free(self);
}

static void kernel_track(cl_kernel handle, known_program *program)
{
    known_kernel *added = handle ? malloc(sizeof *added) : NULL;
    if (!added)
        return;
    *added = (known_kernel){handle, program, .references = 1};
    kernel_name(handle, &added->name);
    handles_lock();
    bool inserted = insert_locked(&kernels, added);
    program->kernels += inserted;
    handles_unlock();
    if (!inserted)
        kernel_free(added);
}

static cl_kernel CL_API_CALL create_kernel(cl_program handle, const char *name, cl_int *error)
{
    known_program *program = program_find(handle);
    kernels_created++;
    if (!program)
        return below.clCreateKernel(handle, name, error);
    pthread_rwlock_rdlock(&program->use);
    cl_kernel kernel = below.clCreateKernel(program_executable(program), name, error);
    kernel_track(kernel, program);
    pthread_rwlock_unlock(&program->use);
    return kernel;
}

static cl_int CL_API_CALL create_kernels(cl_program handle, cl_uint room, cl_kernel *created, cl_uint *count)
{
    known_program *program = program_find(handle);
    kernels_created++;
    if (!program)
        return below.clCreateKernelsInProgram(handle, room, created, count);
    cl_uint own_count = 0;
    count = count || !created ? count : &own_count;
    pthread_rwlock_rdlock(&program->use);
    cl_int error = below.clCreateKernelsInProgram(program_executable(program), room, created, count);
    for (cl_uint i = 0; !error && created && i < *count && i < room; i++)
        kernel_track(created[i], program);
    pthread_rwlock_unlock(&program->use);
    return error;
}

static cl_kernel CL_API_CALL clone_kernel(cl_kernel handle, cl_int *error)
{
    kernels_created++;
    cl_kernel clone = below.clCloneKernel(handle, error);
    const known_kernel *original = kernel_find(handle);
    if (original)
        kernel_track(clone, original->program);
    return clone;
}

static cl_int CL_API_CALL retain_kernel(cl_kernel handle)
{
    handles_lock();
    known_kernel *kernel = find_locked(&kernels, handle);
    if (kernel)
        kernel->references++;
    handles_unlock();
    return below.clRetainKernel(handle);
}

static cl_int CL_API_CALL release_kernel(cl_kernel handle)
{
    handles_lock();
    known_kernel *kernel = find_locked(&kernels, handle);
    bool is_last = kernel && --kernel->references == 0;
    if (is_last) {
        tdelete(kernel, &kernels, by_handle);
        kernel->program->kernels--;
    }
    known_program *program = is_last ? take_if_unused(kernel->program) : NULL;
    handles_unlock();
    cl_int error = below.clReleaseKernel(handle);
    kernel_free(is_last ? kernel : NULL);
    program_free(program);
    return error;
}

static void guard_forks(void)
{
    pthread_atfork(handles_lock, handles_unlock, handles_unlock);
}

void intercept_handles(cl_icd_dispatch *calls)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, guard_forks);
    calls->clCreateProgramWithSource = create_with_source;
    calls->clCreateProgramWithIL = create_with_il;
    calls->clSetProgramSpecializationConstant = program_set_constant;
    calls->clRetainProgram = retain_program;
    calls->clReleaseProgram = release_program;
    calls->clCreateKernel = create_kernel;
    calls->clCreateKernelsInProgram = create_kernels;
    calls->clCloneKernel = clone_kernel;
    calls->clRetainKernel = retain_kernel;
    calls->clReleaseKernel = release_kernel;
}
