/* The layer's clLinkProgram(). A link goes through the cache when all of its objects did, and its recipe is
 * then made of theirs. The linked program is its own substitute: the application gets that very handle. */
#include "driver/identify.h"
#include "layer/handles.h"
#include "layer/layer.h"

#include <stdlib.h>
#include <string.h>

typedef LIST(known_program *) known_program_list;

/* Returns the input's substitute if that is a compiled object, or else NULL. */
static const substitute *object_of(const known_program *input)
{
    return input && input->served && input->served->recipe.kind == RECIPE_COMPILE ? input->served : NULL;
}

/* Whether the device's identity, which includes the driver's variables, is still the one that this object was
 * compiled under. */
static bool is_current(const substitute *object)
{
    EACH (each, object->build.lookups)
        if (!device_identity_holds(each->device_info.id, each->device_info.digest, NULL))
            return false;
    return true;
}

static const char *why_bypass(build_call *asked, cl_context context, const known_program_list *inputs)
{
    EACH (input, *inputs) {
        const substitute *object = object_of(*input);
        if (!object || object->build.context != context)
            return "one of its inputs is a library, or an object that the cache does not know";
        if (asked->chosen.count == 0)
            call_choose_devices(asked, &object->build.ids);
        bool same = asked->chosen.count == object->build.ids.count;
        EACH (each, asked->chosen)
            same &= substitute_lookup(object, *each) != NULL;
        if (!same)
            return "its objects were compiled for other devices than it is linked for";
        if (!is_current(object))
            return "the driver's variables changed after one of its objects was compiled";
    }
    return span_contains(span_of(asked->options), "-create-library") ? "it is a library" : NULL;
}

/* The log of a linked entry starts with the logs of its objects. The application has seen those already. */
static void drop_object_logs(substitute *linked, const known_program_list *inputs)
{
    EACH (each, linked->build.lookups)
        EACH (input, *inputs) {
            const buffer *seen = &substitute_lookup((*input)->served, each->device_info.id)->log;
            if (seen->size == 0 || !span_starts_with(buffer_span(&each->log), seen->data))
                continue;
            memmove(each->log.data, each->log.data + seen->size, each->log.size - seen->size);
            buffer_truncate(&each->log, each->log.size - seen->size);
        }
}

static verdict link_through_cache(build_call *asked, cl_context context, const known_program_list *inputs,
                                  cl_program *handle)
{
    const char *why = why_bypass(asked, context, inputs);
    if (why)
        return call_bypass(asked, why);
    substitute *fresh = substitute_create(asked);
    if (!fresh)
        return LEFT_TO_DRIVER;
    cl_program_list objects = {0};
    recipe *from = &fresh->recipe;
    from->kind = RECIPE_LINK;
    recipe_set_link_options(from, asked->options);
    EACH (input, *inputs) {
        APPEND_ALL(from->units, (*input)->served->recipe.units);
        APPEND(objects, (*input)->served->build.program);
    }
    verdict result = objects.failed ? LEFT_TO_DRIVER : substitute_build(fresh, asked, context, objects.items);
    LIST_FREE(from->units); /* The units themselves still belong to the objects. */
    LIST_FREE(objects);

    known_program *program = result == SERVED ? program_track(fresh->build.program, (buffer){0}) : NULL;
    if (!program) {
        substitute_free(fresh);
        return result == SERVED ? LEFT_TO_DRIVER : result;
    }
    drop_object_logs(fresh, inputs);
    program->served = fresh;
    *handle = program->handle;
    return SERVED;
}

static cl_program load_object(const substitute *object)
{
    cl_program program = NULL;
    span_list binaries = {0};
    EACH (each, object->build.lookups)
        APPEND(binaries, each->held.entry.binary);
    if (!binaries.failed)
        program_load(build_devices(&object->build), binaries.items, NULL, &program);
    LIST_FREE(binaries);
    return program;
}

/* For a link that is left to the driver: returns a new reference to a compiled object that the driver can
 * link, or NULL. An object that came from the cache is compiled now. If the driver's variables have changed,
 * compiling would give another object, so the stored binary is loaded instead. */
static cl_program real_object(const substitute *object)
{
    if (object->build.program)
        return below.clRetainProgram(object->build.program) ? NULL : object->build.program;
    if (!is_current(object))
        return load_object(object);
    device_set devices = build_devices(&object->build);
    compilation built = {.logs = calloc(devices.count, sizeof(buffer))};
    if (built.logs)
        program_compile(devices, &object->recipe, &built);
    for (cl_uint i = 0; built.logs && i < devices.count; i++)
        buffer_free(&built.logs[i]);
    free(built.logs);
    return built.program;
}

static cl_program CL_API_CALL link_program(cl_context context, cl_uint count, const cl_device_id *ids,
                                           const char *options, cl_uint num_inputs, const cl_program *given,
                                           build_callback notify, void *user, cl_int *error)
{
    build_call asked = {RECIPE_LINK, count, ids, options, notify, user, num_inputs, .inputs = given};
    known_program_list inputs = {0};
    cl_program_list real = {0};
    bool has_known_input = false;
    for (cl_uint i = 0; given && i < num_inputs; i++) {
        known_program *input = program_find(given[i]);
        if (APPEND(inputs, input) && input)
            has_known_input |= pthread_rwlock_rdlock(&input->use) == 0;
    }
    cl_program handle = NULL;
    verdict result = has_known_input && !inputs.failed && call_is_well_formed(&asked)
                         ? link_through_cache(&asked, context, &inputs, &handle)
                         : LEFT_TO_DRIVER;
    for (size_t i = 0; given && i < inputs.count; i++) {
        known_program *input = inputs.items[i];
        cl_program object = result == LEFT_TO_DRIVER && object_of(input) ? real_object(input->served) : NULL;
        APPEND(real, object ? object : given[i]);
        if (input)
            pthread_rwlock_unlock(&input->use);
    }

    bool is_whole = num_inputs > 0 && real.count == num_inputs;
    if (result == LEFT_TO_DRIVER)
        handle = below.clLinkProgram(context, count, ids, options, num_inputs, is_whole ? real.items : given,
                                     notify, user, error);
    else if (error)
        *error = result == SERVED ? CL_SUCCESS : CL_LINK_PROGRAM_FAILURE;
    for (size_t i = 0; given && i < real.count; i++)
        if (real.items[i] != given[i])
            below.clReleaseProgram(real.items[i]);
    LIST_FREE(inputs);
    LIST_FREE(real);
    LIST_FREE(asked.chosen);
    if (result == SERVED && notify)
        notify(handle, user);
    return handle;
}

void intercept_links(cl_icd_dispatch *calls)
{
    calls->clLinkProgram = link_program;
}
