#include "driver/answers.h"

#include "driver/program.h"

#include <string.h>

static const cl_kernel_arg_info argument_queries[] = {CL_KERNEL_ARG_ADDRESS_QUALIFIER,
                                                      CL_KERNEL_ARG_ACCESS_QUALIFIER, CL_KERNEL_ARG_TYPE_NAME,
                                                      CL_KERNEL_ARG_TYPE_QUALIFIER, CL_KERNEL_ARG_NAME};

static int ask(cl_kernel kernel, cl_uint argument, cl_uint query, size_t room, void *value, size_t *size)
{
    return argument == WHOLE_KERNEL ? clGetKernelInfo(kernel, query, room, value, size)
                                    : clGetKernelArgInfo(kernel, argument, query, room, value, size);
}

int kernel_query(cl_kernel kernel, cl_uint argument, cl_uint query, buffer *out)
{
    size_t size = 0;
    int error = ask(kernel, argument, query, 0, NULL, &size);
    if (error || size == 0)
        return error;
    void *room = buffer_extend(out, size);
    return room ? ask(kernel, argument, query, size, memset(room, 0, size), NULL) : CL_OUT_OF_HOST_MEMORY;
}

static void add_answer(buffer *out, cl_kernel kernel, cl_uint argument, cl_uint query)
{
    buffer value = {0};
    if (!kernel_query(kernel, argument, query, &value)) {
        put_u32(out, argument);
        put_u32(out, query);
        put_span(out, buffer_span(&value));
    }
    buffer_free(&value);
}

static void add_kernel(buffer *answers, cl_kernel kernel, const char *name, const driver *owner)
{
    buffer own = {0};
    cl_uint arguments = 0;
    add_answer(&own, kernel, WHOLE_KERNEL, CL_KERNEL_ATTRIBUTES);
    if (!owner->keeps_argument_info)
        clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof arguments, &arguments, NULL);
    for (cl_uint argument = 0; argument < arguments; argument++)
        for (size_t i = 0; i < LENGTH(argument_queries); i++)
            add_answer(&own, kernel, argument, argument_queries[i]);
    put_span(answers, span_of(name));
    put_span(answers, buffer_span(&own));
    answers->failed |= own.failed;
    buffer_free(&own);
}

void answers_collect(cl_program program, const driver *owner, buffer *answers)
{
    buffer names = {0};
    char *rest = program_query(program, CL_PROGRAM_KERNEL_NAMES, &names) ? NULL : names.data;
    for (const char *name; (name = strsep(&rest, ";")) && *name;) {
        cl_kernel kernel = clCreateKernel(program, name, NULL);
        if (!kernel)
            continue;
        add_kernel(answers, kernel, name, owner);
        clReleaseKernel(kernel);
    }
    buffer_free(&names);
}

bool answers_find(span answers, const char *kernel, cl_uint argument, cl_uint query, span *value)
{
    for (reader all = {answers, false}; all.rest.size > 0 && !all.overrun;) {
        bool is_wanted = span_is(take_span(&all), kernel);
        for (reader own = {take_span(&all), false}; is_wanted && own.rest.size > 0 && !own.overrun;) {
            cl_uint its_argument = take_u32(&own);
            cl_uint its_query = take_u32(&own);
            *value = take_span(&own);
            if (its_argument == argument && its_query == query)
                return !own.overrun;
        }
    }
    return false;
}
