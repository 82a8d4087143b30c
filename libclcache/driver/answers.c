#include "driver/answers.h"

#include "driver/program.h"

#include <string.h>

static const cl_kernel_arg_info argument_queries[] = {CL_KERNEL_ARG_ADDRESS_QUALIFIER,
                                                      CL_KERNEL_ARG_ACCESS_QUALIFIER, CL_KERNEL_ARG_TYPE_NAME,
                                                      CL_KERNEL_ARG_TYPE_QUALIFIER, CL_KERNEL_ARG_NAME};

typedef struct {
    cl_kernel kernel;
    cl_device_id device;
    cl_uint argument;
    cl_uint query;
} question;

/* A question with a device is about the work-group; any other is about the kernel or one of its arguments. */
static int ask(question asked, size_t room, void *value, size_t *size)
{
    if (asked.device)
        return clGetKernelWorkGroupInfo(asked.kernel, asked.device, asked.query, room, value, size);
    return asked.argument == WHOLE_KERNEL
               ? clGetKernelInfo(asked.kernel, asked.query, room, value, size)
               : clGetKernelArgInfo(asked.kernel, asked.argument, asked.query, room, value, size);
}

static int add_value(question asked, buffer *out)
{
    size_t size = 0;
    int error = ask(asked, 0, NULL, &size);
    if (error || size == 0)
        return error;
    void *room = buffer_extend(out, size);
    return room ? ask(asked, size, memset(room, 0, size), NULL) : CL_OUT_OF_HOST_MEMORY;
}

static void put_answer(buffer *out, question asked, cl_int error, span value)
{
    put_u32(out, asked.argument);
    put_u32(out, asked.query);
    put_u32(out, (uint32_t)error);
    put_span(out, value);
}

static void add_answer(buffer *out, question asked)
{
    buffer value = {0};
    cl_int error = add_value(asked, &value);
    put_answer(out, asked, error, buffer_span(&value));
    out->failed |= value.failed;
    buffer_free(&value);
}

/* Also asks about the index after the last argument, because drivers differ in the error that they give for
 * it. answers_find() uses that answer for every index that is too large. */
static void add_arguments(buffer *out, cl_kernel kernel, const vendor *owner)
{
    cl_uint count = 0;
    clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof count, &count, NULL);
    for (cl_uint argument = 0; argument <= count; argument++)
        for (size_t i = 0; i < LENGTH(argument_queries); i++) {
            question asked = {kernel, NULL, argument, argument_queries[i]};
            if (argument == count && owner->reports_failed_calls)
                put_answer(out, asked, CL_INVALID_ARG_INDEX, span_of(""));
            else
                add_answer(out, asked);
        }
}

static void add_kernel(buffer *answers, cl_kernel kernel, const char *name, const device_info *device)
{
    buffer own = {0};
    if (kernel && !device->driver->frees_attributes)
        add_answer(&own, (question){kernel, NULL, WHOLE_KERNEL, CL_KERNEL_ATTRIBUTES});
    /* For a program from a binary, PoCL 7.1 answers 0 here if the kernel has local memory. The query is left
     * out for a GPU target, because only the real GPU knows the answer. */
    if (kernel && (!device->isa || device->driver->compile_kernel))
        add_answer(
            &own, (question){kernel, device->id, WHOLE_KERNEL, CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE});
    if (kernel && !device->driver->keeps_argument_info)
        add_arguments(&own, kernel, device->vendor);
    put_span(answers, span_of(name));
    put_span(answers, buffer_span(&own));
    answers->failed |= own.failed;
    buffer_free(&own);
}

void answers_collect(cl_program program, const device_info *device, span binary, buffer *answers)
{
    buffer names = {0};
    char *rest = program_list_kernels(program, device->driver, binary, &names) ? NULL : names.data;
    for (const char *name; (name = strsep(&rest, ";")) && *name;) {
        cl_kernel kernel = clCreateKernel(program, name, NULL);
        add_kernel(answers, kernel, name, device);
        if (kernel)
            clReleaseKernel(kernel);
    }
    buffer_free(&names);
}

bool answers_find(span answers, const char *kernel, cl_uint argument, cl_uint query, known_answer *out)
{
    bool found = false;
    for (reader all = {answers, false}; !found && all.rest.size > 0 && !all.overrun;) {
        bool is_wanted = span_is(take_span(&all), kernel);
        for (reader own = {take_span(&all), false}; is_wanted && own.rest.size > 0 && !own.overrun;) {
            cl_uint its_argument = take_u32(&own);
            cl_uint its_query = take_u32(&own);
            known_answer each = {.error = (cl_int)take_u32(&own)};
            each.value = take_span(&own);
            if (!own.overrun && its_query == query && its_argument <= argument) {
                *out = each;
                found = true;
            }
        }
    }
    return found;
}
