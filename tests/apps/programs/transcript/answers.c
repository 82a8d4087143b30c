#include "answers.h"

#include "base/buffer.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

cl_context context;
cl_device_id devices[MAX_DEVICES];
cl_uint num_devices;
const char *step;

typedef enum { NUMBERS, TEXT, HANDLE } format;

typedef struct {
    const char *name;
    cl_uint query;
    format format;
} property;

#define ROW(query, format)    \
    {                         \
#query, query, format \
    }
static const property of_program[] = {ROW(CL_PROGRAM_REFERENCE_COUNT, NUMBERS),
                                      ROW(CL_PROGRAM_CONTEXT, HANDLE),
                                      ROW(CL_PROGRAM_NUM_DEVICES, NUMBERS),
                                      ROW(CL_PROGRAM_DEVICES, HANDLE),
                                      ROW(CL_PROGRAM_SOURCE, TEXT),
                                      ROW(CL_PROGRAM_IL, NUMBERS),
                                      ROW(CL_PROGRAM_NUM_KERNELS, NUMBERS),
                                      ROW(CL_PROGRAM_KERNEL_NAMES, TEXT),
                                      ROW(CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT, NUMBERS),
                                      ROW(CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT, NUMBERS),
                                      ROW(CL_DEVICE_NAME, TEXT),
                                      {0}};
static const property of_build[] = {ROW(CL_PROGRAM_BUILD_STATUS, NUMBERS),
                                    ROW(CL_PROGRAM_BUILD_OPTIONS, TEXT),
                                    ROW(CL_PROGRAM_BUILD_LOG, TEXT),
                                    ROW(CL_PROGRAM_BINARY_TYPE, NUMBERS),
                                    ROW(CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE, NUMBERS),
                                    ROW(CL_DEVICE_NAME, TEXT),
                                    {0}};
static const property of_kernel[] = {ROW(CL_KERNEL_FUNCTION_NAME, TEXT),
                                     ROW(CL_KERNEL_NUM_ARGS, NUMBERS),
                                     ROW(CL_KERNEL_REFERENCE_COUNT, NUMBERS),
                                     ROW(CL_KERNEL_CONTEXT, HANDLE),
                                     ROW(CL_KERNEL_PROGRAM, HANDLE),
                                     ROW(CL_KERNEL_ATTRIBUTES, TEXT),
                                     {0}};
static const property of_group[] = {
    ROW(CL_KERNEL_WORK_GROUP_SIZE, NUMBERS),  ROW(CL_KERNEL_COMPILE_WORK_GROUP_SIZE, NUMBERS),
    ROW(CL_KERNEL_LOCAL_MEM_SIZE, NUMBERS),   ROW(CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE, NUMBERS),
    ROW(CL_KERNEL_PRIVATE_MEM_SIZE, NUMBERS), {0}};
static const property of_argument[] = {ROW(CL_KERNEL_ARG_ADDRESS_QUALIFIER, NUMBERS),
                                       ROW(CL_KERNEL_ARG_ACCESS_QUALIFIER, NUMBERS),
                                       ROW(CL_KERNEL_ARG_TYPE_NAME, TEXT),
                                       ROW(CL_KERNEL_ARG_TYPE_QUALIFIER, NUMBERS),
                                       ROW(CL_KERNEL_ARG_NAME, TEXT),
                                       {0}};

typedef struct {
    const property *properties;
    cl_program program;
    cl_kernel kernel;
    cl_uint index; /* of a device or an argument */
} subject;

static atomic_int complaints;

void CL_CALLBACK count_complaint(const char *text, const void *detail, size_t size, void *user)
{
    (void)text;
    (void)detail;
    (void)size;
    (void)user;
    complaints++;
}

/* Returns the end of a line, which says whether the context's error callback was called since the last line.
 */
static const char *take_complaints(void)
{
    int count = atomic_exchange(&complaints, 0);
    return count == 0 ? "" : count == 1 ? " | a complaint" : " | complaints";
}

void say(const char *what, long value)
{
    printf("%s: %s = %ld%s\n", step, what, value, take_complaints());
}

static cl_int ask(subject of, cl_uint query, size_t room, void *value, size_t *size)
{
    if (of.properties == of_program)
        return clGetProgramInfo(of.program, query, room, value, size);
    if (of.properties == of_build)
        return clGetProgramBuildInfo(of.program, devices[of.index], query, room, value, size);
    if (of.properties == of_kernel)
        return clGetKernelInfo(of.kernel, query, room, value, size);
    if (of.properties == of_group)
        return clGetKernelWorkGroupInfo(of.kernel, devices[of.index], query, room, value, size);
    return clGetKernelArgInfo(of.kernel, of.index, query, room, value, size);
}

static void add_value(buffer *line, subject of, format how, span value)
{
    if (how == TEXT)
        buffer_add_escaped(line, value, NULL);
    for (size_t i = 0; how == NUMBERS && i < value.size; i++)
        buffer_format(line, "%02x", (unsigned char)value.data[i]);
    for (size_t at = 0; how == HANDLE && at < value.size; at += sizeof(void *)) {
        void *handle;
        memcpy(&handle, value.data + at, sizeof handle);
        const void *known[] = {of.program, context, devices[0], devices[1]};
        size_t i = 0;
        while (i < LENGTH(known) && known[i] != handle)
            i++;
        buffer_format(line, "%s ",
                      (const char *[]){"program", "context", "device0", "device1", "stranger"}[i]);
    }
}

static void show(subject of)
{
    static char value[ROOM];
    for (const property *each = of.properties; each->name; each++) {
        if (span_is(span_of(getenv("SKIPPED_QUERY")), each->name))
            continue;
        size_t size = 0;
        buffer line = {0};
        memset(value, 0, sizeof value);
        cl_int error = ask(of, each->query, sizeof value, value, &size);
        if (error)
            buffer_format(&line, "error %d", error);
        else
            add_value(&line, of, each->format, (span){value, size});
        if (!error && size > 1)
            buffer_format(&line, " | with too little room: %d", ask(of, each->query, size - 1, value, NULL));
        printf("%s: %s[%u] = %s%s\n", step, each->name, of.index, buffer_text(&line), take_complaints());
        buffer_free(&line);
    }
}

void show_program_info(cl_program program)
{
    show((subject){of_program, .program = program});
}

void show_kernel_info(cl_program program, cl_kernel kernel)
{
    show((subject){of_kernel, program, .kernel = kernel});
}

void show_program(cl_program program)
{
    show_program_info(program);
    for (cl_uint i = 0; i < num_devices; i++)
        show((subject){of_build, program, .index = i});
}

void show_kernel(cl_program program, const char *name, cl_uint device)
{
    cl_int error;
    cl_uint arguments = 0;
    cl_kernel kernel = clCreateKernel(program, name, &error);
    say(name, error);
    if (error)
        return;
    show_kernel_info(program, kernel);
    show((subject){of_group, program, kernel, device});
    clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof arguments, &arguments, NULL);
    for (cl_uint i = 0; i <= arguments; i++)
        show((subject){of_argument, program, kernel, i});
    clReleaseKernel(kernel);
}
