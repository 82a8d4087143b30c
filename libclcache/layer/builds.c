/* The layer's clBuildProgram() and clCompileProgram(), which give a program its substitute. */
#include "layer/handles.h"
#include "layer/layer.h"

#include <string.h>

static bool copy_headers(const build_call *asked, input_list *headers)
{
    for (cl_uint i = 0; i < asked->num_inputs; i++) {
        const known_program *header = program_find(asked->inputs[i]);
        const char *text = header ? buffer_text(&header->source) : NULL;
        clcache_input *copy =
            text && asked->names[i] && strlen(text) + 1 >= header->source.size ? PUSH(*headers) : NULL;
        if (!copy)
            return false;
        *copy = (clcache_input){.name = strdup(asked->names[i]), .data = strdup(text)};
        if (!copy->name || !copy->data)
            return false;
    }
    return true;
}

static verdict build_from_source(const known_program *program, build_call *asked, substitute *fresh)
{
    if (program->has_constants)
        return call_bypass(asked, "it has specialization constants");
    if (!copy_headers(asked, &fresh->headers))
        return call_bypass(asked, "one of its headers is not source text");
    clcache_input input = {.data = program->source.data, .size = program->source.size};
    clcache_request request = {&input, 1, fresh->headers.items, fresh->headers.count,
                               .options = asked->options};
    reason why;
    if (recipe_resolve(&request, NULL, &fresh->recipe, &why))
        return call_bypass(asked, why.text);
    fresh->recipe.kind = asked->kind;
    /* An uncached build is made by the application's own call, so the original source is not needed. */
    buffer_free(&fresh->recipe.units.items[0].uncached_source);
    cl_context context = NULL;
    below.clGetProgramInfo(program->handle, CL_PROGRAM_CONTEXT, sizeof context, &context, NULL);
    verdict result = substitute_build(fresh, asked, context, NULL);
    if (asked->kind == RECIPE_BUILD)
        recipe_free(&fresh->recipe);
    return result;
}

/* Whether the program is already built for a device that this call leaves out. That build must remain. */
static bool leaves_out_built(const known_program *program, const build_call *asked,
                             const device_id_list *devices)
{
    EACH (each, *devices) {
        if (device_occurrences(&asked->chosen, *each) > 0)
            continue;
        cl_build_status status = CL_BUILD_NONE;
        below.clGetProgramBuildInfo(program->handle, *each, CL_PROGRAM_BUILD_STATUS, sizeof status, &status,
                                    NULL);
        if (program->served ? substitute_lookup(program->served, *each) != NULL
                            : status == CL_BUILD_SUCCESS || status == CL_BUILD_IN_PROGRESS)
            return true;
    }
    return false;
}

/* Repeats the substitute's build on the application's own program, before the driver takes that over. */
static void repeat_on_own_program(const known_program *program)
{
    const substitute *served = program->served;
    device_set devices = build_devices(&served->build);
    if (served->recipe.kind == RECIPE_BUILD)
        below.clBuildProgram(program->handle, devices.count, devices.ids, served->options, NULL, NULL);
    else if (served->recipe.kind == RECIPE_COMPILE)
        program_compile_object(devices, program->handle, served->options, served->headers.items,
                               served->headers.count);
}

/* Replaces the program's substitute, if it has one, with that of this call. The caller holds `use` for
 * writing. */
static verdict rebuild(known_program *program, build_call *asked)
{
    device_id_list devices = {0};
    substitute *fresh = NULL;
    bool is_sound = !program_list_devices(program->handle, &devices) && call_is_well_formed(asked) &&
                    program->source.size > 0;
    verdict result = LEFT_TO_DRIVER;
    if (is_sound && !call_choose_devices(asked, &devices))
        result =
            call_bypass(asked, "its list of devices has a sub-device, a foreign device or one device twice");
    bool adds_devices = leaves_out_built(program, asked, &devices);
    if (asked->chosen.count > 0 && adds_devices)
        result = call_bypass(asked, "it is already built for other devices");
    else if (asked->chosen.count > 0 && (fresh = substitute_create(asked)))
        result = build_from_source(program, asked, fresh);

    if (result == LEFT_TO_DRIVER && adds_devices && program->served)
        repeat_on_own_program(program);
    /* The result of a link is its own substitute, and stays so. */
    if (program->source.size > 0) {
        substitute_free(program->served);
        program->served = NULL;
    }
    if (result == SERVED)
        program->served = fresh;
    else
        substitute_free(fresh);
    buffer_free(&program->refusal);
    if (result == REFUSED)
        buffer_format(&program->refusal, "error: %s\n", asked->why.text);
    LIST_FREE(devices);
    return result;
}

/* Returns true, and sets *error, when the layer has answered the call. Returns false to leave it to the
 * driver. */
static bool answer_build(cl_program handle, build_call asked, cl_int *error)
{
    known_program *program = program_find(handle);
    if (!program)
        return false;
    pthread_rwlock_wrlock(&program->use);
    handles_lock();
    bool has_kernels = program->kernels > 0;
    handles_unlock();
    verdict result = !has_kernels                            ? rebuild(program, &asked)
                     : program_executable(program) != handle ? HAS_KERNELS
                                                             : LEFT_TO_DRIVER;
    pthread_rwlock_unlock(&program->use);
    LIST_FREE(asked.chosen);
    if (asked.notify && (result == SERVED || result == REFUSED))
        asked.notify(handle, asked.user);
    cl_int failure = asked.kind == RECIPE_BUILD ? CL_BUILD_PROGRAM_FAILURE : CL_COMPILE_PROGRAM_FAILURE;
    *error = result == SERVED ? CL_SUCCESS : result == HAS_KERNELS ? CL_INVALID_OPERATION : failure;
    return result != LEFT_TO_DRIVER;
}

static cl_int CL_API_CALL build_program(cl_program handle, cl_uint count, const cl_device_id *ids,
                                        const char *options, build_callback notify, void *user)
{
    cl_int error;
    return answer_build(handle, (build_call){RECIPE_BUILD, count, ids, options, notify, .user = user}, &error)
               ? error
               : below.clBuildProgram(handle, count, ids, options, notify, user);
}

static cl_int CL_API_CALL compile_program(cl_program handle, cl_uint count, const cl_device_id *ids,
                                          const char *options, cl_uint num_headers, const cl_program *headers,
                                          const char **names, build_callback notify, void *user)
{
    build_call asked = {RECIPE_COMPILE, count,       ids,     options,       notify,
                        user,           num_headers, headers, .names = names};
    cl_int error;
    return answer_build(handle, asked, &error)
               ? error
               : below.clCompileProgram(handle, count, ids, options, num_headers, headers, names, notify,
                                        user);
}

void intercept_builds(cl_icd_dispatch *calls)
{
    calls->clBuildProgram = build_program;
    calls->clCompileProgram = compile_program;
}
