#include "driver/inspect/inspect.h"

#include "base/table.h"
#include "driver/program.h"

#include <string.h>

kernel_report *kernel_report_add(kernel_report_list *kernels, span name)
{
    kernel_report added = {.name = name};
    for (size_t i = 0; i < NUM_FIGURES; i++)
        added.figures[i] = FIGURE_UNKNOWN;
    return APPEND(*kernels, added);
}

void inspect_binary(span binary, kernel_report_list *kernels)
{
    static bool (*const readers[])(span, kernel_report_list *) = {
        inspect_nvidia, inspect_amd, inspect_intel_gpu, inspect_intel_cpu, inspect_pocl};
    for (size_t i = 0; i < LENGTH(readers) && !readers[i](binary, kernels); i++)
        kernels->count = 0;
}

static void add_driver_figures(cl_kernel kernel, const device_info *device, kernel_report *out)
{
    size_t group = 0;
    size_t required[3] = {0};
    cl_ulong local = 0;
    cl_ulong private = 0;
    cl_device_id id = device->id;
    clGetKernelWorkGroupInfo(kernel, id, CL_KERNEL_COMPILE_WORK_GROUP_SIZE, sizeof required, required, NULL);
    if (out->figures[FIGURE_MAX_WORK_GROUP] == FIGURE_UNKNOWN &&
        !clGetKernelWorkGroupInfo(kernel, id, CL_KERNEL_WORK_GROUP_SIZE, sizeof group, &group, NULL))
        out->figures[FIGURE_MAX_WORK_GROUP] =
            (int64_t)(required[0] ? required[0] * required[1] * required[2] : group);
    if (out->figures[FIGURE_LOCAL_BYTES] == FIGURE_UNKNOWN &&
        !clGetKernelWorkGroupInfo(kernel, id, CL_KERNEL_LOCAL_MEM_SIZE, sizeof local, &local, NULL))
        out->figures[FIGURE_LOCAL_BYTES] = (int64_t)local;
    /* PoCL and Oclgrind report the same private memory size for every kernel, which tells nothing. */
    bool tells_private = device->driver != &pocl_cpu_driver && device->driver != &pocl_driver &&
                         device->driver != &oclgrind_driver;
    if (out->figures[FIGURE_PRIVATE_BYTES] == FIGURE_UNKNOWN && tells_private &&
        !clGetKernelWorkGroupInfo(kernel, id, CL_KERNEL_PRIVATE_MEM_SIZE, sizeof private, &private, NULL))
        out->figures[FIGURE_PRIVATE_BYTES] = (int64_t) private;
}

void inspect_program(cl_program program, const device_info *device, kernel_report_list *kernels,
                     buffer *names)
{
    table places = {0};
    for (size_t i = 0; i < kernels->count; i++)
        table_set(&places, kernels->items[i].name, i);
    char *rest = program_kernel_names(program, names) ? NULL : names->data;
    for (const char *name; (name = strsep(&rest, ";")) && *name;) {
        size_t place = 0;
        kernel_report *report = table_get(&places, span_of(name), &place)
                                    ? kernels->items + place
                                    : kernel_report_add(kernels, span_of(name));
        cl_kernel kernel = report ? clCreateKernel(program, name, NULL) : NULL;
        if (kernel) {
            add_driver_figures(kernel, device, report);
            clReleaseKernel(kernel);
        }
    }
    table_free(&places);
}
