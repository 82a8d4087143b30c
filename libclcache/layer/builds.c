/* Build, compile and link. Whenever the cache's path gives no program, the application's own call goes to the
 * driver, so that errors, their logs and their callbacks are the driver's. */
#include "cache/journal.h"
#include "driver/identify.h"
#include "layer/layer.h"

#include <stdlib.h>
#include <string.h>

/* The arguments of one of the three calls. */
typedef struct {
    recipe_kind kind;
    cl_uint num_devices;
    const cl_device_id *devices;
    const char *options;
    build_callback notify;
    void *user;
    cl_uint num_inputs; /* headers or objects */
    const cl_program *inputs;
    const char **names;

    device_id_list chosen; /* `devices`, or all when that is NULL */
    reason why;            /* of a refusal */
} call;

typedef LIST(known_program *) known_program_list;

typedef enum { SERVED, LEFT_TO_DRIVER, REFUSED /* in strict mode */, HAS_KERNELS } verdict;

void substitute_free(substitute *self)
{
    if (!self)
        return;
    if (self->build.program)
        below.clReleaseProgram(self->build.program);
    build_end(&self->build);
    recipe_free(&self->recipe);
    EACH (header, self->headers) {
        free((void *)header->name);
        free((void *)header->data);
    }
    LIST_FREE(self->headers);
    free(self->options);
    free(self);
}

const lookup *substitute_lookup(const substitute *self, cl_device_id device)
{
    EACH (each, self->build.lookups)
        if (each->target.id == device)
            return each;
    return NULL;
}

static size_t occurrences(const device_id_list *devices, cl_device_id device)
{
    size_t count = 0;
    EACH (each, *devices)
        count += *each == device;
    return count;
}

static bool is_well_formed(const call *asked)
{
    return (asked->num_devices > 0) == (asked->devices != NULL) && (asked->notify || !asked->user) &&
           (asked->num_inputs > 0) == (asked->inputs != NULL) &&
           (asked->kind != RECIPE_COMPILE || (asked->num_inputs > 0) == (asked->names != NULL));
}

/* Logs what never gets as far as a recipe. */
static verdict bypass(call *asked, const char *why)
{
    const clcache *cache = cache_or_default(NULL);
    buffer name = {0};
    if (asked->chosen.count > 0)
        device_text(asked->chosen.items[0], CL_DEVICE_NAME, &name);
    if (cache)
        cache_log(cache, outcome_name(CLCACHE_BYPASS), "", "<source>",
                  name.size > 0 ? name.data : "its devices", why);
    buffer_free(&name);
    journal_note(EVENT_BYPASS, span_of(why));
    reason_set(&asked->why, "strict mode does not compile this program: %s", why);
    return cache && cache->mode == CLCACHE_MODE_STRICT ? REFUSED : LEFT_TO_DRIVER;
}

static bool choose_devices(call *asked, const device_id_list *possible)
{
    if (asked->devices)
        APPEND_ARRAY(asked->chosen, asked->devices, asked->num_devices);
    else
        APPEND_ALL(asked->chosen, *possible);
    bool sound = asked->chosen.count > 0 && !asked->chosen.failed;
    EACH (each, asked->chosen)
        sound &= occurrences(possible, *each) == 1 && occurrences(&asked->chosen, *each) == 1;
    if (!sound)
        asked->chosen.count = 0;
    return sound;
}

static substitute *substitute_create(const call *asked)
{
    substitute *self = calloc(1, sizeof *self);
    if (self && asked->options && !(self->options = strdup(asked->options))) {
        free(self);
        return NULL;
    }
    return self;
}

/* Takes a resolved recipe down the library's path. */
static verdict serve(substitute *self, call *asked, cl_context context, const cl_program *objects)
{
    clcache *cache = cache_or_default(NULL);
    self->recipe.has_options = asked->options != NULL;
    if (!cache || !recipe_seal(&self->recipe) ||
        build_begin(&self->build, context, (cl_uint)asked->chosen.count, asked->chosen.items, NULL))
        return LEFT_TO_DRIVER;
    build_policy policy = {RULES_OF_DRIVER, .makes_plain_builds = true, .answers_queries = true,
                           .links_from_recipes = true, .objects = objects};
    int error = build_run(&self->build, cache, &self->recipe, policy, &asked->why);
    if (error == CLCACHE_NOT_CACHED && cache->mode == CLCACHE_MODE_STRICT)
        return REFUSED;
    return error ? LEFT_TO_DRIVER : SERVED;
}

/* ---- Build and compile ---- */

static bool copy_headers(const call *asked, input_list *headers)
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

static verdict serve_source(const known_program *program, call *asked, substitute *fresh)
{
    if (program->is_specialized)
        return bypass(asked, "it has specialization constants");
    if (!copy_headers(asked, &fresh->headers))
        return bypass(asked, "one of its headers is not source text");
    clcache_input input = {.data = program->source.data, .size = program->source.size};
    clcache_request request = {&input, 1, fresh->headers.items, fresh->headers.count,
                               .options = asked->options};
    reason why;
    if (recipe_resolve(&request, NULL, &fresh->recipe, &why))
        return bypass(asked, why.text);
    fresh->recipe.kind = asked->kind;
    /* The application's own call is the plain build. */
    buffer_free(&fresh->recipe.units.items[0].plain_source);
    cl_context context = NULL;
    below.clGetProgramInfo(program->handle, CL_PROGRAM_CONTEXT, sizeof context, &context, NULL);
    verdict result = serve(fresh, asked, context, NULL);
    if (asked->kind == RECIPE_BUILD)
        recipe_free(&fresh->recipe);
    return result;
}

/* Whether an earlier build must stay, on a device that this call leaves out. */
static bool leaves_out_built(const known_program *program, const call *asked, const device_id_list *devices)
{
    EACH (each, *devices) {
        if (occurrences(&asked->chosen, *each) > 0)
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

/* Brings the driver's own program to the state that the application believes it has. */
static void catch_up(const known_program *program)
{
    const substitute *served = program->served;
    device_set devices = build_devices(&served->build);
    if (served->recipe.kind == RECIPE_BUILD)
        below.clBuildProgram(program->handle, devices.count, devices.ids, served->options, NULL, NULL);
    else if (served->recipe.kind == RECIPE_COMPILE)
        program_compile_object(devices, program->handle, served->options, served->headers.items,
                               served->headers.count);
}

static verdict rebuild(known_program *program, call *asked)
{
    device_id_list devices = {0};
    substitute *fresh = NULL;
    bool is_sound =
        !program_list_devices(program->handle, &devices) && is_well_formed(asked) && program->source.size > 0;
    verdict result = LEFT_TO_DRIVER;
    if (is_sound && !choose_devices(asked, &devices))
        result = bypass(asked, "its list of devices has a sub-device, a foreign device or one device twice");
    bool adds = leaves_out_built(program, asked, &devices);
    if (asked->chosen.count > 0 && adds)
        result = bypass(asked, "it is already built for other devices");
    else if (asked->chosen.count > 0 && (fresh = substitute_create(asked)))
        result = serve_source(program, asked, fresh);

    if (result == LEFT_TO_DRIVER && adds && program->served)
        catch_up(program);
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

/* True when the call is answered, with *error. */
static bool answer_build(cl_program handle, call asked, cl_int *error)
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
    return answer_build(handle, (call){RECIPE_BUILD, count, ids, options, notify, .user = user}, &error)
               ? error
               : below.clBuildProgram(handle, count, ids, options, notify, user);
}

static cl_int CL_API_CALL compile_program(cl_program handle, cl_uint count, const cl_device_id *ids,
                                          const char *options, cl_uint num_headers, const cl_program *headers,
                                          const char **names, build_callback notify, void *user)
{
    call asked = {RECIPE_COMPILE, count, ids, options, notify, user, num_headers, headers, .names = names};
    cl_int error;
    return answer_build(handle, asked, &error)
               ? error
               : below.clCompileProgram(handle, count, ids, options, num_headers, headers, names, notify,
                                        user);
}

/* ---- Link ---- */

static const substitute *object_of(const known_program *input)
{
    return input && input->served && input->served->recipe.kind == RECIPE_COMPILE ? input->served : NULL;
}

/* Whether the driver would still compile this object as it did, or as the entry's maker did. */
static bool is_current(const substitute *object)
{
    EACH (each, object->build.lookups)
        if (!target_still_describes(each->target.id, each->target.digest, NULL))
            return false;
    return true;
}

static const char *why_no_link(call *asked, cl_context context, const known_program_list *inputs)
{
    EACH (input, *inputs) {
        const substitute *object = object_of(*input);
        if (!object || object->build.context != context)
            return "one of its inputs is a library, or an object that the cache does not know";
        if (asked->chosen.count == 0)
            choose_devices(asked, &object->build.ids);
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

/* The log of an entry starts with those of its objects, which the application has seen already. */
static void drop_object_logs(substitute *linked, const known_program_list *inputs)
{
    EACH (each, linked->build.lookups)
        EACH (input, *inputs) {
            const buffer *seen = &substitute_lookup((*input)->served, each->target.id)->log;
            if (seen->size == 0 || !span_starts_with(buffer_span(&each->log), seen->data))
                continue;
            memmove(each->log.data, each->log.data + seen->size, each->log.size - seen->size);
            buffer_truncate(&each->log, each->log.size - seen->size);
        }
}

static verdict serve_link(call *asked, cl_context context, const known_program_list *inputs,
                          cl_program *handle)
{
    const char *why = why_no_link(asked, context, inputs);
    if (why)
        return bypass(asked, why);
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
    verdict result = objects.failed ? LEFT_TO_DRIVER : serve(fresh, asked, context, objects.items);
    LIST_FREE(from->units); /* They were borrowed. */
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

/* A reference to a program that the driver can link in place of a substitute; NULL when there is none. */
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
    call asked = {RECIPE_LINK, count, ids, options, notify, user, num_inputs, .inputs = given};
    known_program_list inputs = {0};
    cl_program_list real = {0};
    bool is_our_business = false;
    for (cl_uint i = 0; given && i < num_inputs; i++) {
        known_program *input = program_find(given[i]);
        if (APPEND(inputs, input) && input)
            is_our_business |= pthread_rwlock_rdlock(&input->use) == 0;
    }
    cl_program handle = NULL;
    verdict result = is_our_business && !inputs.failed && is_well_formed(&asked)
                         ? serve_link(&asked, context, &inputs, &handle)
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

void intercept_builds(cl_icd_dispatch *calls)
{
    calls->clBuildProgram = build_program;
    calls->clCompileProgram = compile_program;
    calls->clLinkProgram = link_program;
}
