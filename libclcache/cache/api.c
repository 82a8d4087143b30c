/* The public calls that build a program. */
#include "cache/build.h"
#include "cache/embedding.h"

int clcache_build(clcache *cache, cl_context context, cl_uint num_devices, const cl_device_id *devices,
                  const clcache_request *request, cl_program *program, clcache_report **report)
{
    reason why = {""};
    recipe from = {0};
    build work = {0};
    cache = cache_or_default(cache);
    int error = cache ? 0 : fail(&why, CL_OUT_OF_HOST_MEMORY, "out of memory while opening the cache");
    if (!program)
        error = fail(&why, CLCACHE_INVALID_ARGUMENT, "the pointer for the program is NULL");
    if (!error)
        error = embedding_resolve(request, &from, &why);
    if (!error)
        error = build_begin(&work, context, num_devices, devices, &why);
    if (!error)
        error = build_run(&work, cache, &from, (build_policy){0}, &why);
    if (program)
        *program = work.program;
    if (report)
        *report = report_create(&work, why.text);
    build_end(&work);
    recipe_free(&from);
    return error;
}

int clcache_build_file(clcache *cache, cl_context context, cl_uint num_devices, const cl_device_id *devices,
                       const char *path, const char *options, cl_program *program, clcache_report **report)
{
    clcache_input input = {.name = path};
    clcache_request request = {&input, 1, .options = options};
    return clcache_build(cache, context, num_devices, devices, &request, program, report);
}

int clcache_build_source(clcache *cache, cl_context context, cl_uint num_devices, const cl_device_id *devices,
                         const char *source, size_t length, const char *options, cl_program *program,
                         clcache_report **report)
{
    clcache_input input = {.data = source, .size = length};
    clcache_request request = {&input, 1, .options = options};
    return clcache_build(cache, context, num_devices, devices, &request, program, report);
}
